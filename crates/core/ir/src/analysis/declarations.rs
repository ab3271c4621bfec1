//! The types and global values that a module needs, each after what it depends on.

use super::Table;
use crate::{Attrs, DecorationOperand, Function, Module, Op, Type, TypeKind, Value};

/// Something that a writer declares before the functions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Declaration {
    /// A type.
    Type(Type),
    /// The announcement of a pointer type that is defined later, because its pointee may lead back to it.
    ForwardPointer(Type),
    /// A global value.
    Value(Value),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Step {
    Enter(Declaration),
    Finish(Declaration),
}

/// What is reachable from the module's globals, notes, entry points and functions.
#[derive(Clone, Debug, Default)]
pub struct Declarations {
    order: Vec<Declaration>,
    seen_types: Table<Type, bool>,
    seen_values: Table<Value, bool>,
    stack: Vec<Step>,
    announced: Vec<Type>,
}

impl Declarations {
    /// Analyses a module.
    pub fn of(module: &Module) -> Self {
        let mut declarations = Self::default();
        declarations.compute(module);
        declarations
    }

    /// Analyses a module, reusing the buffers.
    pub fn compute(&mut self, module: &Module) {
        self.order.clear();
        self.seen_types.reset(module.types.count(), false);
        self.seen_values.reset(module.values.count(), false);
        let modes = module.entry_points.iter().flat_map(|entry| &entry.modes).flat_map(|mode| &mode.ids);
        let interfaces = module.entry_points.iter().flat_map(|entry| &entry.interface);
        for &value in module.notes.iter().chain(&module.globals).chain(modes).chain(interfaces) {
            self.need_value(module, value);
        }
        for (_, function) in module.defined_functions() {
            self.need_function(module, function);
        }
    }

    /// The declarations in a valid order.
    pub fn order(&self) -> &[Declaration] {
        &self.order
    }

    fn need_function(&mut self, module: &Module, function: &Function) {
        self.need_type(module, function.result);
        for &local in function.locals.iter() {
            self.need_operands(module, local);
        }
        for block in function.blocks.values() {
            for &parameter in block.parameters.iter() {
                self.need_operands(module, parameter);
            }
            for &inst in block.insts.iter() {
                self.need_operands(module, inst);
            }
            for value in block.terminator.uses() {
                self.need_value(module, value);
            }
        }
    }

    #[inline(always)]
    fn need_operands(&mut self, module: &Module, value: Value) {
        let inst = &module.values[value];
        self.need_type(module, inst.ty);
        for &id in module.values.ids(value).iter() {
            self.need_value(module, id);
        }
        if inst.attrs != Attrs::NONE {
            self.push_decorations(module, inst.attrs);
            self.drain(module);
        }
    }

    #[inline]
    fn need_type(&mut self, module: &Module, ty: Type) {
        if !self.seen_types[ty] {
            self.stack.push(Step::Enter(Declaration::Type(ty)));
            self.drain(module);
        }
    }

    #[inline]
    fn need_value(&mut self, module: &Module, value: Value) {
        if module.values[value].is_global() && !self.seen_values[value] {
            self.stack.push(Step::Enter(Declaration::Value(value)));
            self.drain(module);
        }
    }

    #[inline(never)]
    fn drain(&mut self, module: &Module) {
        loop {
            match self.stack.pop() {
                Some(Step::Finish(declaration)) => self.finish(module, declaration),
                Some(Step::Enter(Declaration::Value(value))) => self.enter_value(module, value),
                Some(Step::Enter(Declaration::Type(ty) | Declaration::ForwardPointer(ty))) => {
                    self.enter_type(module, ty)
                }
                None => match self.announced.pop() {
                    Some(pointer) => self.define_type(module, pointer),
                    None => return,
                },
            }
        }
    }

    /// Only types may name a pointer that is announced but not defined, so a value waits for the definitions.
    fn finish(&mut self, module: &Module, declaration: Declaration) {
        let waits = |value| module.types.depth(module.values.ty(value)) > 0;
        if matches!(declaration, Declaration::Value(value) if waits(value))
            && let Some(pointer) = self.announced.pop()
        {
            self.stack.push(Step::Finish(declaration));
            self.define_type(module, pointer);
        } else {
            self.order.push(declaration);
        }
    }

    fn enter_value(&mut self, module: &Module, value: Value) {
        if self.seen_values[value] {
            return;
        }
        self.seen_values[value] = true;
        let inst = &module.values[value];
        self.stack.push(Step::Finish(Declaration::Value(value)));
        self.push_decorations(module, inst.attrs);
        for &id in module.values.ids(value).iter().rev() {
            // Extended instructions keep the order of the module's globals, where they may refer forward.
            let keeps_place = matches!(module.values.op(id), Op::ExtInst | Op::ExtInstWithForwardRefsKHR);
            if module.values[id].is_global() && !keeps_place {
                self.stack.push(Step::Enter(Declaration::Value(id)));
            }
        }
        self.stack.push(Step::Enter(Declaration::Type(inst.ty)));
    }

    fn enter_type(&mut self, module: &Module, ty: Type) {
        if self.seen_types[ty] {
            return;
        }
        self.seen_types[ty] = true;
        if module.types.is_forward_declared(ty) {
            self.order.push(Declaration::ForwardPointer(ty));
            self.announced.push(ty);
        } else {
            self.define_type(module, ty);
        }
    }

    fn define_type(&mut self, module: &Module, ty: Type) {
        self.stack.push(Step::Finish(Declaration::Type(ty)));
        self.push_decorations(module, module.types.attrs(ty));
        let kind = module.types.kind(ty);
        let operands = match &kind {
            TypeKind::Array { length, .. } => std::slice::from_ref(length),
            TypeKind::Other(declaration) => module.values.ids(*declaration),
            _ => &[],
        };
        let operands = operands.iter().map(|&id| module.values.resolve(id));
        self.stack.extend(operands.map(|id| Step::Enter(Declaration::Value(id))));
        let first_part = self.stack.len();
        module.types.visit_parts(kind, |part| self.stack.push(Step::Enter(Declaration::Type(part))));
        self.stack[first_part..].reverse();
    }

    fn push_decorations(&mut self, module: &Module, attrs: Attrs) {
        for decoration in module.decorations(attrs) {
            if let DecorationOperand::Id(id) = decoration.operand {
                self.stack.push(Step::Enter(Declaration::Value(module.values.resolve(id))));
            }
        }
    }
}
