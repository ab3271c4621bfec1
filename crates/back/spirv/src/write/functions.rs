//! Function bodies: blocks in structured order, with phis for parameters.

use relume_ir::analysis::{Cfg, Constructs};
use relume_ir::spirv::Capability;
use relume_ir::{Block, BlockData, Error, Form, Function, FunctionId, Location, Merge, Module, Op, Origin, Result};
use relume_ir::{Source, Terminator, Type, Value};
use smallvec::SmallVec;

use super::globals::number_words;
use super::{Ids, Section, Style, Writing, mention};
use crate::grammar::{self, Kind, Mover};

/// SPIR-V's universal limit on the cases of one `OpSwitch`.
const MAX_SWITCH_CASES: usize = 16_383;

/// The function that is being written.
struct Body<'a> {
    function: &'a Function,
    cfg: &'a Cfg,
    /// The edges that SPIR-V wants and the IR lacks, as sorted pairs of target and source.
    dead_edges: Vec<(Block, Block)>,
    /// The line that is in force.
    line: Location,
}

impl Writing<'_> {
    pub(super) fn function(
        &mut self,
        id: FunctionId,
        function: &Function,
        cfg: &Cfg,
        constructs: &mut Constructs,
    ) -> Result<()> {
        if function.form != Form::Structured {
            return Err(Error::internal("a function reached the writer unstructured"));
        }
        self.ids.blocks.reset(function.blocks.len(), 0);
        self.function_header(id, function);
        let mut body = Body { function, cfg, dead_edges: Vec::new(), line: Location::NONE };
        if cfg.layout().len() > cfg.order().len() {
            constructs.compute(function, cfg);
            let dead = cfg.layout().iter().filter(|&&block| !cfg.is_reachable(block));
            body.dead_edges.extend(
                dead.filter_map(|&block| Some((dead_successor(function, constructs, block, self.style)?, block))),
            );
            body.dead_edges.sort_unstable();
        }
        for &block in cfg.layout() {
            self.block(&mut body, block)?;
            if cfg.is_reachable(block) {
                self.terminator(&mut body, &function[block])?;
            } else if let Some(target) = dead_successor(function, constructs, block, self.style) {
                self.sections.code.emit(Op::Branch, &[self.ids.block(target)]);
            } else {
                self.sections.code.emit(Op::Unreachable, &[]);
            }
        }
        self.sections.code.emit(Op::FunctionEnd, &[]);
        Ok(())
    }

    fn function_header(&mut self, id: FunctionId, function: &Function) {
        let values = &self.module.values;
        let types =
            std::iter::once(function.result).chain(function.parameters().iter().map(|&parameter| values.ty(parameter)));
        let types: SmallVec<_> = types.map(|ty| self.ids.ty(ty)).collect();
        let result = types[0];
        let signature = *self.ids.signatures.entry(types).or_insert_with_key(|types| {
            let signature = mention(&mut 0, &mut self.ids.last);
            self.sections.globals.begin(Op::TypeFunction).push(signature).extend(types.iter().copied()).end();
            signature
        });
        let id = self.ids.function(id);
        self.sections
            .code
            .emit(Op::Function, &[result, id, function.control.map_or(0, |control| control.bits()), signature]);
        self.annotate(id, function.name, function.flags, function.attrs);
        for &parameter in function.parameters() {
            self.sections
                .code
                .emit(Op::FunctionParameter, &[self.ids.ty(values.ty(parameter)), self.ids.value(parameter)]);
            self.annotate_parameter(parameter);
        }
    }

    fn annotate_parameter(&mut self, parameter: Value) {
        let inst = &self.module.values[parameter];
        let id = self.ids.value(parameter);
        let name = self.unused_name(parameter);
        self.annotate(id, name, inst.flags - relume_ir::Flags::PRECISE, inst.attrs);
    }

    fn block(&mut self, body: &mut Body, block: Block) -> Result<()> {
        let module = self.module;
        let function = body.function;
        self.sections.code.emit(Op::Label, &[self.ids.block(block)]);
        body.line = Location::NONE;
        let (phis, locals): (&[_], &[_]) =
            if block == Block::ENTRY { (&[], &function.locals) } else { (&function[block].parameters, &[]) };
        for (index, &phi) in phis.iter().enumerate() {
            self.phi(body, block, index, phi)?;
        }
        for &inst in locals.iter().chain(&function[block].insts) {
            self.line(body, module.values[inst].location);
            encode(module, self.ids, &mut self.sections.code, inst).map_err(|error| error.at(module.place_of(inst)))?;
            self.annotate_value(inst);
        }
        Ok(())
    }

    fn phi(&mut self, body: &Body, block: Block, index: usize, phi: Value) -> Result<()> {
        let ty = self.module.values.ty(phi);
        self.check_choice(phi)?;
        let first_dead = body.dead_edges.partition_point(|&(target, _)| target < block);
        let dead_sources = body.dead_edges[first_dead..].iter().take_while(|&&(target, _)| target == block);
        self.sections.code.begin(Op::Phi).extend([self.ids.ty(ty), self.ids.value(phi)]);
        for same_source in body.cfg.predecessors(block).chunk_by(|one, other| one.block == other.block) {
            let argument = same_source[0].edge(body.function).arguments[index];
            self.sections.code.extend([self.ids.value(argument), self.ids.block(same_source[0].block)]);
        }
        for &(_, source) in dead_sources {
            let undefined = self.undefined(ty);
            self.sections.code.extend([undefined, self.ids.block(source)]);
        }
        self.sections.code.end();
        self.annotate_parameter(phi);
        Ok(())
    }

    /// HLSL that is not yet legal may choose between resources at run time, which SPIR-V cannot.
    fn check_choice(&self, phi: Value) -> Result<()> {
        const ALLOWING: [Capability; 3] =
            [Capability::VariablePointers, Capability::VariablePointersStorageBuffer, Capability::BindlessTextureNV];
        let module = self.module;
        if module.types.holds_handle(module.values.ty(phi))
            && !ALLOWING.iter().any(|allowing| module.capabilities.contains(allowing))
        {
            let cause =
                format!("which resource or pointer {:?} stands for depends on control flow", module.name_of(phi));
            return Err(Error::unsupported(cause).at(module.place_of(phi)));
        }
        Ok(())
    }

    fn undefined(&mut self, ty: Type) -> u32 {
        if let Some(&known) = self.ids.undefined.get(&ty) {
            return known;
        }
        let id = self.ids.fresh();
        self.sections.globals.emit(Op::Undef, &[self.ids.ty(ty), id]);
        self.ids.undefined.insert(ty, id);
        id
    }

    #[inline]
    fn line(&mut self, body: &mut Body, location: Location) {
        if location == body.line {
            return;
        }
        match self.module.source(location) {
            Source::Line { file, line, column } => {
                let file = self.string(file);
                self.sections.code.emit(Op::Line, &[file, line, column]);
                body.line = location;
            }
            _ if body.line == Location::NONE => {}
            _ => {
                self.sections.code.emit(Op::NoLine, &[]);
                body.line = Location::NONE;
            }
        }
    }

    fn terminator(&mut self, body: &mut Body, block: &BlockData) -> Result<()> {
        if block.terminator == Terminator::Exit {
            return Ok(());
        }
        self.line(body, block.location);
        let module = self.module;
        let ids = &mut *self.ids;
        let out = &mut self.sections.code;
        match block.merge {
            Merge::None | Merge::Hint(_) => {}
            Merge::Selection { merge, control } => out.emit(Op::SelectionMerge, &[ids.block(merge), control.bits()]),
            Merge::Loop { merge, continue_target, control } => {
                let control = Some(module.words(control)).filter(|words| !words.is_empty()).unwrap_or(&[0]);
                out.begin(Op::LoopMerge)
                    .extend([ids.block(merge), ids.block(continue_target)])
                    .extend(control.iter().copied())
                    .end();
            }
        }
        match &block.terminator {
            Terminator::Unreachable | Terminator::Exit => out.emit(Op::Unreachable, &[]),
            Terminator::Return(None) => out.emit(Op::Return, &[]),
            Terminator::Return(Some(value)) => out.emit(Op::ReturnValue, &[ids.value(*value)]),
            Terminator::Jump(edge) => out.emit(Op::Branch, &[ids.block(edge.target)]),
            Terminator::Branch(condition, [if_true, if_false]) => {
                out.emit(
                    Op::BranchConditional,
                    &[ids.value(*condition), ids.block(if_true.target), ids.block(if_false.target)],
                );
            }
            Terminator::Switch(switch) if switch.cases.len() > MAX_SWITCH_CASES => {
                return Err(Error::limit(format!("a switch has more than {MAX_SWITCH_CASES} cases")));
            }
            Terminator::Switch(switch) => {
                out.begin(Op::Switch).extend([ids.value(switch.selector), ids.block(switch.edges[0].target)]);
                for (&case, edge) in switch.cases.iter().zip(&switch.edges[1..]) {
                    out.extend(number_words(module, module.values.ty(switch.selector), case))
                        .push(ids.block(edge.target));
                }
                out.end();
            }
        }
        Ok(())
    }
}

/// Where an unreachable block of a continue construct goes. SPIR-V wants every path through that construct, taken or
/// not, to end in the loop's back edge.
fn dead_successor(function: &Function, constructs: &Constructs, block: Block, style: Style) -> Option<Block> {
    let nest = constructs.outside(block);
    if !nest.under_continue && style.breaks_when_unreachable {
        return function[nest.enclosing_loop?].merge.merge_block();
    }
    if !nest.under_continue {
        return None;
    }
    let header = nest.construct?;
    if nest.is_continuing && nest.enclosing_loop == Some(header) {
        Some(header)
    } else {
        function[header].merge.merge_block()
    }
}

/// Writes the instruction behind a value.
#[inline]
pub(super) fn encode(module: &Module, ids: &mut Ids, out: &mut Section, value: Value) -> Result<()> {
    let inst = &module.values[value];
    let operands = module.values.ids(value);
    let literals = module.values.literals(value);
    let core = match inst.op.origin() {
        Origin::Core(_) => inst.op,
        Origin::Glsl(_) => Op::ExtInst,
        Origin::Own => return Err(Error::internal(format!("{} reached the writer", inst.op))),
    };
    out.begin(core);
    if core.has_result_type() {
        out.push(ids.ty(inst.ty));
    }
    if core.has_result() {
        out.push(ids.value(value));
    }
    let (shape, literals) = match (inst.op, inst.op.origin(), literals) {
        (_, Origin::Glsl(number), _) => {
            out.extend([mention(&mut ids.glsl_set, &mut ids.last), number.into()]);
            (inst.op, literals)
        }
        (_, _, []) => (inst.op, literals),
        (Op::ExtInst | Op::ExtInstWithForwardRefsKHR, _, &[set, number]) if (set as usize) < ids.sets.len() => {
            out.extend([mention(&mut ids.sets[set as usize], &mut ids.last), number]);
            (inst.op, &[][..])
        }
        (Op::FunctionCall, ..) => {
            out.extend(module.values.callee(value).map(|callee| ids.function(callee)));
            (inst.op, &[][..])
        }
        (Op::SpecConstantOp, _, [opcode, rest @ ..]) => {
            out.push(*opcode);
            (grammar::core_op(*opcode)?, rest)
        }
        _ => (inst.op, literals),
    };
    if literals.is_empty() {
        out.extend(operands.iter().map(|&operand| ids.value(operand)));
    } else {
        let mut weaver = Weaver { ids, out, operands, literals };
        grammar::walk(grammar::operands(shape), &mut weaver)?;
        if !weaver.operands.is_empty() || !weaver.literals.is_empty() {
            return Err(Error::internal(format!("{shape} has operands that its grammar lacks")));
        }
    }
    out.end();
    Ok(())
}

/// Interleaves ids and literals as the grammar has them.
struct Weaver<'a> {
    ids: &'a mut Ids,
    out: &'a mut Section,
    operands: &'a [Value],
    literals: &'a [u32],
}

impl Mover for Weaver<'_> {
    fn has(&self, kind: Kind) -> bool {
        if kind == Kind::Id { !self.operands.is_empty() } else { !self.literals.is_empty() }
    }

    fn id(&mut self) -> Result<()> {
        let &operand = self.operands.split_off_first().ok_or_else(|| Error::internal("an instruction lacks an id"))?;
        self.out.push(self.ids.value(operand));
        Ok(())
    }

    fn word(&mut self, _: Kind) -> Result<u32> {
        let &word = self.literals.split_off_first().ok_or_else(|| Error::internal("an instruction lacks a literal"))?;
        self.out.push(word);
        Ok(word)
    }
}
