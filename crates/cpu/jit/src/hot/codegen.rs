//! Hands an optimized unit to Cranelift, which only selects instructions and allocates registers.
//!
//! A boolean is an `i8`, and a vector of booleans is a mask. Constants are made anew at each use, so that they
//! occupy no register in between.

mod arithmetic;
mod control;
mod float;
mod intrinsics;

use cranelift_codegen::control::ControlPlane;
use cranelift_codegen::cursor::{Cursor, FuncCursor};
use cranelift_codegen::ir::{self as clif, AbiParam, Endianness, InstBuilder, MemFlagsData, Signature, types};
use cranelift_codegen::isa::{CallConv, OwnedTargetIsa};
use cranelift_codegen::settings::{self, Configurable};
use relume_ir::analysis::{Cfg, Table};
use relume_ir::{Block, Error, Function, Module, Result, ScalarKind, Type, Value};

use crate::bits::{self, ones};
use crate::code::Unit;
use crate::context::at;
use crate::fault::Site;
use crate::intrinsic::Intrinsic;

/// What a unit may take of the room below the stack's limit.
const MAX_FRAME_BYTES: u32 = 64 << 10;

pub struct Generator {
    isa: Option<OwnedTargetIsa>,
    context: cranelift_codegen::Context,
    cfg: Cfg,
}

impl Default for Generator {
    fn default() -> Self {
        Self { isa: None, context: cranelift_codegen::Context::new(), cfg: Cfg::default() }
    }
}

fn host_isa() -> Result<OwnedTargetIsa> {
    let mut flags = settings::builder();
    let verifies = if cfg!(debug_assertions) { "true" } else { "false" };
    for (name, value) in [
        ("opt_level", "none"),
        ("enable_verifier", verifies),
        ("unwind_info", "false"),
        ("enable_llvm_abi_extensions", "true"),
    ] {
        flags.set(name, value).map_err(Error::internal)?;
    }
    cranelift_native::builder()
        .map_err(Error::unsupported)?
        .finish(settings::Flags::new(flags))
        .map_err(Error::internal)
}

/// Cranelift's version and the features that it finds in the host, which include all that the baseline tier asks for.
pub fn describe_backend() -> String {
    let flags = host_isa().map(|isa| isa.isa_flags()).unwrap_or_default();
    flags.iter().fold(cranelift_codegen::VERSION.to_owned(), |text, flag| format!("{text} {flag}"))
}

fn signature(convention: CallConv, parameters: &[clif::Type], results: &[clif::Type]) -> Signature {
    let mut signature = Signature::new(convention);
    signature.params.extend(parameters.iter().copied().map(AbiParam::new));
    signature.returns.extend(results.iter().copied().map(AbiParam::new));
    signature
}

impl Generator {
    pub fn generate(&mut self, module: &Module, function: &Function, bound: u64, flushes: bool) -> Result<Unit> {
        let isa = match &mut self.isa {
            Some(isa) => isa,
            none => none.insert(host_isa()?),
        };
        self.context.clear();
        self.cfg.compute(function);
        let sites = Emitter::emit(&mut self.context.func, module, function, &self.cfg, bound, flushes)?;
        let compiled = self.context.compile(&**isa, &mut ControlPlane::default());
        let buffer = &compiled.map_err(|error| Error::internal(format!("{:?}", error.inner)))?.buffer;
        if !buffer.relocs().is_empty() {
            return Err(Error::unsupported("the host lacks an instruction"));
        }
        if buffer.frame_layout().is_some_and(|frame| frame.frame_to_fp_offset > MAX_FRAME_BYTES) {
            return Err(Error::limit("the unit's stack frame is too large"));
        }
        let locations = buffer.get_srclocs_sorted();
        let site_at = |offset| {
            let location = locations.get(locations.partition_point(|location| location.end <= offset))?;
            Some((offset, *sites.get(location.loc.bits() as usize)?))
        };
        let mut sites: Vec<_> = buffer.traps().iter().filter_map(|trap| site_at(trap.offset)).collect();
        sites.sort_by_key(|&(offset, _)| offset);
        Ok(Unit { code: buffer.data().to_vec(), sites })
    }
}

struct Emitter<'a> {
    cursor: FuncCursor<'a>,
    module: &'a Module,
    /// What the base of an access must be below.
    bound: u64,
    flushes: bool,
    values: Table<Value, Option<clif::Value>>,
    blocks: Table<Block, Option<clif::Block>>,
    /// The thread's context, and the host address of the guest's memory.
    context: clif::Value,
    memory: clif::Value,
    routine_signature: clif::SigRef,
    helper_signature: clif::SigRef,
    /// Cranelift's source locations index these.
    sites: Vec<Site>,
}

impl<'a> Emitter<'a> {
    fn emit(
        target: &'a mut clif::Function,
        module: &'a Module,
        function: &Function,
        cfg: &Cfg,
        bound: u64,
        flushes: bool,
    ) -> Result<Vec<Site>> {
        use types::{I64, I64X2};
        target.signature = signature(CallConv::SystemV, &[I64], &[I64]);
        let routine_signature = target.import_signature(signature(CallConv::PreserveAll, &[I64], &[]));
        let helper_signature =
            target.import_signature(signature(CallConv::SystemV, &[I64, I64, I64X2, I64X2, I64X2], &[I64X2]));
        let mut blocks = Table::filled(function.blocks.len(), None);
        for &block in cfg.order() {
            blocks[block] = Some(target.dfg.make_block());
        }
        let entry = blocks[Block::ENTRY].expect("the entry is reachable");
        let context = target.dfg.append_block_param(entry, I64);
        let mut cursor = FuncCursor::new(target);
        cursor.insert_block(entry);
        cursor.set_srcloc(clif::SourceLoc::new(0));
        let memory = cursor.ins().load(I64, MemFlagsData::trusted(), context, at::MEMORY);
        let mut emitter = Self {
            cursor,
            module,
            bound,
            flushes,
            values: Table::filled(module.values.count(), None),
            blocks,
            context,
            memory,
            routine_signature,
            helper_signature,
            sites: Vec::new(),
        };
        emitter.function(function, cfg)?;
        Ok(emitter.sites)
    }

    fn ins(&mut self) -> clif::InsertBuilder<'_, &mut FuncCursor<'a>> {
        self.cursor.ins()
    }

    fn instruction(&mut self, inst: Value) -> Result<()> {
        self.values[inst] = match Intrinsic::of(&self.module.values, inst) {
            Some(intrinsic) => self.intrinsic(intrinsic, inst)?,
            None => self.arithmetic(inst)?,
        };
        Ok(())
    }

    fn host_type(&self, ty: Type) -> clif::Type {
        let Some(shape) = self.module.types.shape(ty) else { return types::INVALID };
        let lane = match (shape.scalar.kind, shape.scalar.bits) {
            (ScalarKind::Float, 32) => types::F32,
            (ScalarKind::Float, _) => types::F64,
            (ScalarKind::Bool, _) if shape.lanes == 1 => types::I8,
            (ScalarKind::Bool, _) => int_type(128 / shape.lanes),
            (ScalarKind::Int, bits) => int_type(bits),
        };
        lane.by(shape.lanes.into()).unwrap_or(types::INVALID)
    }

    fn type_of(&self, value: clif::Value) -> clif::Type {
        self.cursor.func.dfg.value_type(value)
    }

    fn value(&mut self, value: Value) -> clif::Value {
        self.values[value].unwrap_or_else(|| {
            let ty = self.module.values.ty(value);
            let bits = bits::of_constant(self.module, value);
            let host_type = self.host_type(ty);
            self.constant(host_type, bits)
        })
    }

    fn constant(&mut self, ty: clif::Type, bits: u128) -> clif::Value {
        match ty {
            types::F32 => self.ins().f32const(clif::immediates::Ieee32::with_bits(bits as u32)),
            types::F64 => self.ins().f64const(clif::immediates::Ieee64::with_bits(bits as u64)),
            _ if ty.is_vector() => {
                let constant = self.cursor.func.dfg.constants.insert(bits.to_le_bytes().as_slice().into());
                self.ins().vconst(ty, constant)
            }
            _ => self.ins().iconst(ty, (bits as u64 & ones(ty.bits())) as i64),
        }
    }

    /// A constant with the same bits in every lane.
    fn uniform(&mut self, ty: clif::Type, bits: u64) -> clif::Value {
        self.constant(ty, bits::from_lanes(ty.lane_bits(), ty.lane_count(), |_| bits))
    }

    fn word(&mut self, bits: u64) -> clif::Value {
        self.constant(types::I64, bits.into())
    }

    fn bitcast(&mut self, ty: clif::Type, value: clif::Value) -> clif::Value {
        if self.type_of(value) == ty {
            return value;
        }
        self.ins().bitcast(ty, MemFlagsData::new().with_endianness(Endianness::Little), value)
    }

    fn load_context(&mut self, ty: clif::Type, offset: i32) -> clif::Value {
        let context = self.context;
        self.ins().load(ty, MemFlagsData::trusted(), context, offset)
    }

    fn store_context(&mut self, value: clif::Value, offset: i32) {
        let context = self.context;
        self.ins().store(MemFlagsData::trusted(), value, context, offset);
    }

    fn new_block(&mut self) -> clif::Block {
        self.cursor.func.dfg.make_block()
    }

    /// Lays a block out next, and moves there.
    fn start(&mut self, block: clif::Block, is_cold: bool) {
        self.cursor.func.layout.append_block(block);
        if is_cold {
            self.cursor.func.layout.set_cold(block);
        }
        self.cursor.goto_bottom(block);
    }
}

fn int_type(bits: u8) -> clif::Type {
    clif::Type::int(bits.into()).unwrap_or(types::INVALID)
}
