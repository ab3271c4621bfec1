//! The small branches that lowering needs, and the walk that replaces a front end's private operations.

use relume_ir::analysis::Cfg;
use relume_ir::{Builder, Edge, Function, Module, Op, Result, Terminator, Type, Value};

/// Calls `replace` for each private operation of a free function, dominators first, with a builder that stands where
/// the operation stood. An error gets the place of the operation.
///
/// `replace` gives the new result, if there is one. It may add blocks: the rest of the old block goes on in the one
/// that it leaves the builder in. It must resolve the values that it kept from earlier calls.
pub fn replace_private_ops(
    module: &mut Module,
    function: &mut Function,
    mut replace: impl FnMut(&mut Builder, Value) -> Result<Option<Value>>,
) -> Result<()> {
    let cfg = Cfg::of(function);
    cfg.prune(function);
    for &block in cfg.order() {
        let old = &mut function[block];
        let room = Vec::with_capacity(2 * old.insts.len());
        let insts = std::mem::replace(&mut old.insts, room);
        let mut terminator = std::mem::take(&mut old.terminator);
        let merge = std::mem::take(&mut old.merge);
        let location = old.location;

        let mut builder = Builder::new(module, function, block);
        for inst in insts {
            builder.values.resolve_ids(inst);
            if !builder.values.op(inst).is_private() {
                builder.function[builder.block].insts.push(inst);
                continue;
            }
            builder.location = builder.values[inst].location;
            let place = builder.place_of(inst);
            let result = replace(&mut builder, inst).map_err(|error| error.at(place))?;
            if let Some(result) = result {
                builder.values.replace(inst, result);
            }
            builder.check_size()?;
        }

        terminator.map_uses(|value| builder.values.resolve(value));
        let last = &mut builder.function[builder.block];
        last.terminator = terminator;
        last.merge = merge;
        last.location = location;
    }
    Ok(())
}

/// Leaves a private operation where it stands, for a later round of [`replace_private_ops`].
pub fn keep(builder: &mut Builder, op: Value) -> Result<Option<Value>> {
    builder.function[builder.block].insts.push(op);
    Ok(None)
}

/// Builds `count` arms, of which the `u32` `selector` picks one, and joins their results of type `ty`, which may be
/// `void`. The last arm takes every selector that no other does. A single arm needs no branch and no selector.
pub fn branch_over(
    builder: &mut Builder,
    selector: Value,
    count: usize,
    ty: Type,
    mut arm: impl FnMut(&mut Builder, usize) -> Result<Option<Value>>,
) -> Result<Option<Value>> {
    if count <= 1 {
        return arm(builder, 0);
    }
    let arms: Vec<_> = (0..count).map(|_| builder.add_block()).collect();
    let join = builder.add_block();
    if let [first, second] = arms[..] {
        let is_first = builder.compare_with(Op::IEqual, selector, 0);
        builder.branch(is_first, first, second);
    } else {
        let cases = (0..).zip(arms[..count - 1].iter().map(|&block| block.into()));
        builder.terminate(Terminator::switch(selector, arms[count - 1].into(), cases));
    }
    let joined = if ty == Type::VOID { None } else { Some(builder.add_parameter(join, ty)) };
    for (index, &block) in arms.iter().enumerate() {
        builder.block = block;
        let result = arm(builder, index)?;
        builder.jump(Edge::with(join, result.as_slice()));
    }
    builder.block = join;
    Ok(joined)
}

/// Builds an arm for each of some distinct `keys`, and joins their results of type `ty`, which may be `void`. Where the
/// `u32` `selector` is none of the keys, the result is zero.
pub fn branch_by_value(
    builder: &mut Builder,
    selector: Value,
    keys: &[u32],
    ty: Type,
    mut arm: impl FnMut(&mut Builder, usize) -> Result<Option<Value>>,
) -> Result<Option<Value>> {
    let arms: Vec<_> = keys.iter().map(|_| builder.add_block()).collect();
    let join = builder.add_block();
    let mut default = Edge::from(join);
    let mut joined = None;
    if ty != Type::VOID {
        default.arguments.push(builder.zero(ty));
        joined = Some(builder.add_parameter(join, ty));
    }
    let cases = keys.iter().zip(&arms).map(|(&key, &block)| (key.into(), block.into()));
    builder.terminate(Terminator::switch(selector, default, cases));
    for (index, &block) in arms.iter().enumerate() {
        builder.block = block;
        let result = arm(builder, index)?;
        builder.jump(Edge::with(join, result.as_slice()));
    }
    builder.block = join;
    Ok(joined)
}

/// Runs `body` only where a condition holds. Elsewhere the result is zero. Its type `ty` may be `void`.
pub fn only_if<'a>(
    builder: &mut Builder<'a>,
    condition: Value,
    ty: Type,
    body: impl FnOnce(&mut Builder<'a>) -> Result<Option<Value>>,
) -> Result<Option<Value>> {
    if builder.values.bits(condition) == Some(1) {
        return body(builder);
    }
    if ty == Type::VOID {
        let join = builder.begin_if(condition);
        body(builder)?;
        builder.end_if(join);
        return Ok(None);
    }
    let arm = builder.add_block();
    let join = builder.add_block();
    let zero = builder.zero(ty);
    builder.branch(condition, arm, Edge::with(join, &[zero]));
    builder.block = arm;
    let result = body(builder)?;
    builder.jump(Edge::with(join, result.as_slice()));
    builder.block = join;
    Ok(Some(builder.add_parameter(join, ty)))
}

/// Turns the pixel into a helper where a condition holds: it still serves derivatives, but has no more effects.
pub fn demote_if(builder: &mut Builder, condition: Value) {
    if builder.values.bits(condition) == Some(1) {
        builder.effect(Op::DemoteToHelperInvocation, &[]);
        return;
    }
    let join = builder.begin_if(condition);
    builder.effect(Op::DemoteToHelperInvocation, &[]);
    builder.end_if(join);
}

/// Ends the pixel where a condition holds. Later derivatives in its quad are undefined.
pub fn kill_if(builder: &mut Builder, condition: Value) {
    let join = builder.begin_if(condition);
    builder.exit(Op::Kill, &[]);
    builder.block = join;
}
