//! Building SSA from the graph of instructions. Registers are `u32`, cast at each use; the optimizer types them.
//!
//! Each instruction reads all its sources before it writes any destination.

mod attributes;
mod bits;
mod compare;
mod control;
mod convert;
mod denormals;
mod float;
mod half;
mod integer;
mod memory;
mod products;
mod registers;
mod rounding;
mod surface;
mod texture;
mod video;
mod warp;
mod windows;

use std::ops::{Deref, DerefMut};

use relume_ir::{Block, Builder, Error, Flags, Form, Function, Module, Op, PrivateOp, Result, Type, Value, Variables};

use relume_lift::wave::Wave;

use crate::Shader;
use crate::api::Stage;
use crate::decode::{Instruction, Mnemonic};
use crate::request::{Private, Request, Requests};
use crate::walk::Graph;

/// A shader in SSA form, with requests still in it.
pub struct Lifting {
    pub function: Function,
    pub requests: Requests,
    pub instruction_count: usize,
    /// Each indirect branch, with the block whose switch it became.
    pub indirect_branches: Vec<(Instruction, Block)>,
}

struct Lifter<'a> {
    builder: Builder<'a>,
    shader: Shader<'a>,
    inst: Instruction,
    variables: Variables,
    registers: registers::Registers,
    chains: products::Chains,
    /// What `SR_TID` last read, and the three ids in it.
    packed_ids: Option<(Value, [Value; 3])>,
    requests: Requests,
    traits: control::Traits,
}

pub fn lift(module: &mut Module, shader: Shader, graph: &Graph) -> Result<Lifting> {
    Private::declare(module);
    Wave::declare(module);
    let mut function = Function::new(module.symbols.add("main"), Type::VOID, Form::Free);
    let mut builder = Builder::new(module, &mut function, Block::ENTRY);
    builder.float_flags = Flags::PRECISE;
    let mut lifter = Lifter {
        builder,
        shader,
        inst: graph.nodes[0].inst,
        variables: Variables::default(),
        registers: registers::Registers::default(),
        chains: products::Chains::default(),
        packed_ids: None,
        requests: Requests::default(),
        traits: control::Traits::of(graph, shader),
    };
    let indirect_branches = lifter.graph(graph)?;
    let Lifter { mut variables, requests, .. } = lifter;
    variables.finish(module, &mut function)?;
    Ok(Lifting { function, requests, instruction_count: graph.nodes.len(), indirect_branches })
}

impl Lifter<'_> {
    /// Lifts the current instruction, apart from its guard and its branch.
    fn instruction(&mut self) -> Result<()> {
        use Mnemonic::*;
        match self.inst.mnemonic() {
            MOV | MOV32I => self.mov(),
            SEL => self.sel(),
            IADD | IADD32I | ISCADD | ISCADD32I | LEA | LEA_HI => self.iadd(),
            IADD3 => self.iadd3(),
            IMUL | IMUL32I | IMAD | IMAD32I => self.imad(),
            XMAD => self.xmad(),
            IMNMX => self.imnmx(),
            LOP | LOP32I => self.lop(),
            LOP3 => self.lop3(),
            SHL | SHR => self.shift()?,
            SHF_L | SHF_R => self.shf()?,
            BFE => self.bfe(),
            BFI => self.bfi(),
            FLO => self.flo(),
            POPC => self.popc(),
            PRMT => self.prmt(),
            ISET | ISETP => self.iset(),
            ICMP => self.icmp(),
            FSET | FSETP => self.fset(Type::F32),
            DSET | DSETP => self.fset(Type::F64),
            FCMP => self.fcmp(),
            PSET | PSETP => self.pset(),
            CSET | CSETP => self.cset()?,
            P2R => self.p2r(),
            R2P => self.r2p(),
            FADD | FADD32I => self.fadd(Type::F32),
            DADD => self.fadd(Type::F64),
            FMUL | FMUL32I => self.fmul(Type::F32),
            DMUL => self.fmul(Type::F64),
            FFMA | FFMA32I => self.ffma(Type::F32),
            DFMA => self.ffma(Type::F64),
            FMNMX => self.fmnmx(Type::F32),
            DMNMX => self.fmnmx(Type::F64),
            FCHK => self.fchk(),
            RRO => self.rro(),
            MUFU => self.mufu(),
            F2F => self.f2f(),
            F2I => self.f2i(),
            I2F => self.i2f(),
            I2I => self.i2i()?,
            HADD2 | HADD2_32I | HMUL2 | HMUL2_32I | HFMA2 | HFMA2_32I => self.half_arithmetic(),
            HSET2 | HSETP2 => self.hset2(),
            VMAD | VMNMX | VADD | VABSDIFF | VSHL | VSHR | VSET | VSETP => self.video(),
            S2R | CS2R => self.s2r()?,
            VOTE => self.vote(),
            SHFL => self.shfl(),
            FSWZADD => self.fswzadd()?,
            BAR => self.bar()?,
            B2R => self.b2r()?,
            MEMBAR => self.membar(),
            LDC => self.ldc()?,
            LDG | LDL | LDS | LD => self.ld()?,
            STG | STL | STS | ST => self.st()?,
            ATOM | ATOM_CAS | RED | ATOMS | ATOMS_CAS | ATOMS_CAST => self.atom()?,
            ALD => self.ald(),
            AST => self.ast(),
            AL2P | ISBERD => self.attribute_handle()?,
            IPA => self.ipa()?,
            OUT => self.out()?,
            PIXLD => self.pixld()?,
            KIL => self.kil()?,
            TEX | TLD | TLD4 | TXD | TMML => self.tex()?,
            TXQ => self.txq()?,
            TEXS | TLDS | TLD4S => self.texs()?,
            SULD_P | SULD_D | SUST_P | SUST_D => self.surface_transfer()?,
            SURED | SUATOM | SUATOM_CAS | SUATOM_P | SUATOM_P_CAS => self.surface_atomic()?,
            BPT => return Err(Error::unsupported("a shader cannot trap")),
            // The walk has made edges of these.
            BRA | BRX | JMP | JMX | CAL | JCAL | PRET | SSY | PBK | PCNT | PLONGJMP | PEXIT => {}
            SYNC | BRK | CONT | RET | LONGJMP | EXIT => {}
            // These steer scheduling, caches and culling, and change no result.
            NOP | DEPBAR | CCTL | SAM | RAM | VOTE_VTG => {}
        }
        Ok(())
    }

    fn request(&mut self, request: Request, ty: Type, ids: &[Value]) -> Value {
        let index = self.requests.intern(request, self.inst.mnemonic());
        request.private().emit(self, ty, ids, &[index])
    }

    fn stage(&self) -> Stage {
        self.shader.state.stage
    }

    fn require_stage(&self, stage: Stage) -> Result<()> {
        if self.stage() == stage { Ok(()) } else { Err(self.wrong_stage()) }
    }

    fn wrong_stage(&self) -> Error {
        Error::malformed(format!("this has no meaning in the stage {:?}", self.stage()))
    }

    fn unary_if(&mut self, is_wanted: bool, op: Op, value: Value) -> Value {
        if is_wanted { self.unary(op, value) } else { value }
    }
}

impl<'a> Deref for Lifter<'a> {
    type Target = Builder<'a>;

    fn deref(&self) -> &Builder<'a> {
        &self.builder
    }
}

impl DerefMut for Lifter<'_> {
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.builder
    }
}
