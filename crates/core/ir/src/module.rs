//! A whole program: its tables, functions, entry points and declarations.

use cranelift_entity::PrimaryMap;
use smallvec::SmallVec;
use spirv::{AddressingModel, Capability, ExecutionModel, MemoryModel, StorageClass};

use crate::debug::DebugInfo;
use crate::interner::SliceInterner;
use crate::limits::MAX_VALUES;
use crate::private::PrivateNames;
use crate::{Attrs, Decoration, Error, Flags, Function, FunctionId, Inst, Location, Op, Place, Result, Scalar, Symbol};
use crate::{Symbols, Type, Types, Value, ValueList, Values, Words};

/// What a [`Location`] stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Source {
    /// Nothing is known.
    Unknown,
    /// A place in a source file.
    Line {
        /// The file's name, as made by [`Module::string`].
        file: Value,
        /// The line.
        line: u32,
        /// The column.
        column: u32,
    },
    /// The address of a guest instruction.
    Address(u64),
    /// A byte offset in the input.
    Offset(u64),
}

/// An execution mode of an entry point.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ExecutionMode {
    /// Which mode it is.
    pub mode: spirv::ExecutionMode,
    /// Its literal operands.
    pub literals: SmallVec<[u32; 3]>,
    /// Its operands, where they are constants instead.
    pub ids: ValueList,
}

impl ExecutionMode {
    /// Stands for a mode that is newer than the `spirv` crate, whose number is then the first literal. It is OpenCL's, so no
    /// pass gives it a meaning.
    pub const NEWER: spirv::ExecutionMode = spirv::ExecutionMode::Finalizer;
}

/// A function that a pipeline stage starts in.
#[derive(Clone, Debug)]
pub struct EntryPoint {
    /// The name that the pipeline asks for.
    pub name: Symbol,
    /// The stage.
    pub model: ExecutionModel,
    /// The function.
    pub function: FunctionId,
    /// The global variables of its interface, used or not.
    pub interface: Vec<Value>,
    /// Its execution modes.
    pub modes: Vec<ExecutionMode>,
}

impl EntryPoint {
    /// An entry point with no interface and no modes yet.
    pub fn new(name: Symbol, model: ExecutionModel, function: FunctionId) -> Self {
        Self { name, model, function, interface: Vec::new(), modes: Vec::new() }
    }

    /// Adds an execution mode, unless it is there already.
    pub fn add_mode(&mut self, mode: spirv::ExecutionMode, literals: &[u32]) {
        let mode = ExecutionMode { mode, literals: literals.into(), ids: ValueList::new() };
        if !self.modes.contains(&mode) {
            self.modes.push(mode);
        }
    }

    /// Finds an execution mode.
    pub fn mode(&self, mode: spirv::ExecutionMode) -> Option<&ExecutionMode> {
        self.modes.iter().find(|declared| declared.mode == mode)
    }
}

/// The float modes that some entry point declares. Each field is a set of widths: 16, 32 and 64, or-ed together.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct FloatControls {
    /// Arithmetic must flush denormals to zero.
    pub flush_denormals: u8,
    /// Arithmetic must round toward zero.
    pub round_toward_zero: u8,
}

/// A program.
#[derive(Clone, Debug)]
pub struct Module {
    /// The types.
    pub types: Types,
    /// The constants, variables, parameters and instructions of all functions.
    pub values: Values,
    /// The strings.
    pub symbols: Symbols,
    pub(crate) decoration_sets: SliceInterner<Attrs, Decoration>,
    pub(crate) word_lists: SliceInterner<Words, u32>,
    pub(crate) private_names: PrivateNames,
    sources: PrimaryMap<Location, Source>,
    /// The functions. Removed ones keep their slot: see [`Function::is_defined`].
    pub functions: PrimaryMap<FunctionId, Function>,
    /// The entry points.
    pub entry_points: Vec<EntryPoint>,
    /// The global values that are written out even if nothing uses them, in order: variables, specialization
    /// constants, and instructions of non-semantic sets.
    pub globals: Vec<Value>,
    /// `OpSource`, `OpSourceExtension`, `OpModuleProcessed` and their like, in order.
    pub notes: Vec<Value>,
    /// What a debugger knows.
    pub debug: DebugInfo,
    /// The minor version of SPIR-V, 0 to 6, whose rules the module obeys.
    pub version: u8,
    /// The declared capabilities.
    pub capabilities: Vec<Capability>,
    /// The declared capabilities that are newer than the `spirv` crate, by their numbers.
    pub newer_capabilities: Vec<u32>,
    /// The declared extensions.
    pub extensions: Vec<Symbol>,
    /// The names of the instruction sets that `Op::ExtInst` picks from by its first literal. GLSL.std.450 is not
    /// among them, as its instructions are operations of their own.
    pub instruction_sets: Vec<Symbol>,
    /// How pointers are represented.
    pub addressing: AddressingModel,
    /// Which memory model applies.
    pub memory_model: MemoryModel,
    /// The float modes that folding respects. [`Module::update_float_controls`] derives them.
    pub float_controls: FloatControls,
    /// The narrow scalars that the module may load, store and convert, but not have constants of.
    pub storage_only: Vec<Scalar>,
}

impl Default for Module {
    fn default() -> Self {
        Self {
            types: Types::new(),
            values: Values::default(),
            symbols: Symbols::new(),
            decoration_sets: SliceInterner::new(),
            word_lists: SliceInterner::new(),
            private_names: PrivateNames::default(),
            sources: std::iter::once(Source::Unknown).collect(),
            functions: PrimaryMap::new(),
            entry_points: Vec::new(),
            globals: Vec::new(),
            notes: Vec::new(),
            debug: DebugInfo::default(),
            version: Self::LATEST_VERSION,
            capabilities: Vec::new(),
            newer_capabilities: Vec::new(),
            extensions: Vec::new(),
            instruction_sets: Vec::new(),
            addressing: AddressingModel::Logical,
            memory_model: MemoryModel::GLSL450,
            float_controls: FloatControls::default(),
            storage_only: Vec::new(),
        }
    }
}

impl Module {
    /// SPIR-V 1.6, which Vulkan 1.3 takes.
    pub const LATEST_VERSION: u8 = 6;

    /// Empties the module and keeps its buffers.
    pub fn clear(&mut self) {
        self.types.clear();
        self.values.clear();
        self.symbols.clear();
        self.decoration_sets.clear();
        self.word_lists.clear();
        self.private_names.clear();
        self.sources.clear();
        self.sources.push(Source::Unknown);
        self.functions.clear();
        self.entry_points.clear();
        self.globals.clear();
        self.notes.clear();
        self.debug = DebugInfo::default();
        self.storage_only.clear();
        self.capabilities.clear();
        self.newer_capabilities.clear();
        self.extensions.clear();
        self.instruction_sets.clear();
        self.version = Self::LATEST_VERSION;
        self.addressing = AddressingModel::Logical;
        self.memory_model = MemoryModel::GLSL450;
        self.float_controls = FloatControls::default();
    }

    /// Refuses a module that has grown past [`MAX_VALUES`].
    pub fn check_size(&self) -> Result<()> {
        if self.values.count() > MAX_VALUES {
            return Err(Error::limit(format!("the program needs more than {MAX_VALUES} values")));
        }
        Ok(())
    }

    /// Removes the names, the lines and the notes on the source.
    pub fn strip_debug(&mut self) {
        self.drop_debug_info();
        self.values.clear_names();
        self.types.clear_names();
        for function in self.functions.values_mut() {
            function.name = Symbol::NONE;
        }
        for line in self.sources.values_mut().filter(|source| matches!(source, Source::Line { .. })) {
            *line = Source::Unknown;
        }
        self.notes.retain(|&note| self.values.op(note) == Op::SamplerImageAddressingModeNV);
    }

    /// Records a place in the source or in guest code.
    pub fn add_location(&mut self, source: Source) -> Location {
        self.sources.push(source)
    }

    /// What a location stands for.
    pub fn source(&self, location: Location) -> Source {
        self.sources[location]
    }

    /// The place to name in an error about a value.
    pub fn place_of(&self, value: Value) -> Place {
        match self.source(self.values[value].location) {
            Source::Address(address) => Place::Address(address),
            Source::Offset(offset) => Place::Offset(offset),
            Source::Unknown | Source::Line { .. } => Place::Whole,
        }
    }

    /// Declares a capability. Those that the code implies need no declaring: see `relume_spirv::declare_needs`.
    pub fn require(&mut self, capability: Capability) {
        if !self.capabilities.contains(&capability) {
            self.capabilities.push(capability);
        }
    }

    /// Whether a scalar or vector type is among those that the module may only load, store and convert.
    pub fn is_storage_only(&self, ty: Type) -> bool {
        self.types.shape(ty).is_some_and(|shape| self.storage_only.contains(&shape.scalar))
    }

    /// The variable or parameter that a pointer was derived from by access chains.
    pub fn root_of(&self, mut pointer: Value) -> Value {
        while self.values.op(pointer).is_access_chain() && self.values.ids(pointer).len() > 1 {
            pointer = self.values.resolve(self.values.ids(pointer)[0]);
        }
        pointer
    }

    /// The storage class and the type of what a value points to, if it is a typed pointer.
    pub fn pointee_of(&self, pointer: Value) -> Option<(StorageClass, Type)> {
        self.types.pointee(self.values.ty(pointer))
    }

    /// Every instruction of every function.
    pub fn insts(&self) -> impl Iterator<Item = Value> {
        self.functions.values().flat_map(Function::insts)
    }

    /// Takes back the declarations of some extensions.
    pub fn drop_extensions(&mut self, names: &[&str]) {
        self.extensions.retain(|&extension| !names.contains(&&self.symbols[extension]));
    }

    /// Declares an extension.
    pub fn require_extension(&mut self, name: &str) {
        if !self.extensions.iter().any(|&known| &self.symbols[known] == name) {
            let name = self.symbols.add(name);
            self.extensions.push(name);
        }
    }

    /// Makes a variable that is in no list yet.
    pub fn new_variable(&mut self, class: StorageClass, pointee: Type, initializer: Option<Value>) -> Value {
        let scope = if class == StorageClass::Function { Flags::empty() } else { Flags::GLOBAL };
        let inst = Inst::new(Op::Variable, self.types.pointer(class, pointee)).with_flags(scope);
        self.values.add(inst, initializer.as_slice(), &[class as u32])
    }

    /// Declares a global variable.
    pub fn add_global(&mut self, class: StorageClass, pointee: Type, name: &str, decorations: &[Decoration]) -> Value {
        let variable = self.new_variable(class, pointee, None);
        self.values[variable].attrs = self.attrs(decorations);
        self.name(variable, name);
        self.globals.push(variable);
        variable
    }

    /// Names a value.
    pub fn name(&mut self, value: Value, name: &str) {
        let name = self.symbols.add(name);
        self.values.set_name(value, name);
    }

    /// The name of a value in the source, which is empty if it has none.
    pub fn name_of(&self, value: Value) -> &str {
        &self.symbols[self.values.name(value)]
    }

    /// The storage class of a variable, typed or not.
    pub fn storage_class(&self, variable: Value) -> Option<StorageClass> {
        if !self.values.op(variable).is_variable() {
            return None;
        }
        StorageClass::from_u32(*self.values.literals(variable).first()?)
    }

    /// The name of the set that an extended instruction comes from, unless it is GLSL.std.450 or no such instruction.
    pub fn instruction_set(&self, inst: Value) -> Option<&str> {
        if !matches!(self.values.op(inst), Op::ExtInst | Op::ExtInstWithForwardRefsKHR) {
            return None;
        }
        let &index = self.values.literals(inst).first()?;
        Some(&self.symbols[*self.instruction_sets.get(index as usize)?])
    }

    /// Whether an instruction may be removed without changing what the module means.
    pub fn is_non_semantic(&self, inst: Value) -> bool {
        self.instruction_set(inst).is_some_and(|name| name.starts_with("NonSemantic."))
    }

    /// The global variables, each with its storage class.
    pub fn global_variables(&self) -> impl Iterator<Item = (Value, StorageClass)> {
        self.globals.iter().filter_map(|&global| Some((global, self.storage_class(global)?)))
    }

    /// The functions that have a body.
    pub fn defined_functions(&self) -> impl Iterator<Item = (FunctionId, &Function)> {
        self.functions.iter().filter(|(_, function)| function.is_defined())
    }

    /// Lends a function to `edit` together with the rest of the module.
    pub fn edit<T>(&mut self, id: FunctionId, edit: impl FnOnce(&mut Module, &mut Function) -> T) -> T {
        let mut function = std::mem::take(&mut self.functions[id]);
        let outcome = edit(self, &mut function);
        self.functions[id] = function;
        outcome
    }

    /// Calls [`edit`](Self::edit) for each function that has a body, until one call fails.
    pub fn edit_each(&mut self, mut edit: impl FnMut(&mut Module, &mut Function) -> Result<()>) -> Result<()> {
        for id in self.functions.keys() {
            if self.functions[id].is_defined() {
                self.edit(id, &mut edit)?;
            }
        }
        Ok(())
    }

    /// Derives [`float_controls`](Self::float_controls) from the execution modes. A front end calls this before it
    /// builds code, so that the builder folds in the right mode.
    pub fn update_float_controls(&mut self) {
        let mut controls = FloatControls::default();
        for mode in self.entry_points.iter().flat_map(|entry| &entry.modes) {
            let width = mode.literals.first().map_or(0, |&width| width as u8);
            match mode.mode {
                spirv::ExecutionMode::DenormFlushToZero => controls.flush_denormals |= width,
                spirv::ExecutionMode::RoundingModeRTZ => controls.round_toward_zero |= width,
                _ => {}
            }
        }
        self.float_controls = controls;
    }

    /// The constants or specialization constants that give the workgroup size of an entry point, unless literals do.
    pub fn workgroup_size_constants(&self, entry: &EntryPoint) -> [Option<Value>; 3] {
        let is_size = |&&global: &&Value| {
            self.built_in(global) == Some(spirv::BuiltIn::WorkgroupSize) && !self.values.op(global).is_variable()
        };
        let ids = match (self.globals.iter().find(is_size), entry.mode(spirv::ExecutionMode::LocalSizeId)) {
            (Some(&size), _) => self.values.ids(size),
            (None, Some(mode)) => &mode.ids,
            (None, None) => &[][..],
        };
        [0, 1, 2].map(|axis| ids.get(axis).copied())
    }

    /// The workgroup size of an entry point. A specialization constant counts with its default.
    pub fn workgroup_size(&self, entry: &EntryPoint) -> Option<[u32; 3]> {
        let [Some(x), Some(y), Some(z)] = self.workgroup_size_constants(entry) else {
            return entry.mode(spirv::ExecutionMode::LocalSize)?.literals.as_slice().try_into().ok();
        };
        let default = |id: Value| match self.values.op(id) {
            Op::Constant | Op::SpecConstant => Some(self.values.literal_bits(id) as u32),
            _ => None,
        };
        Some([default(x)?, default(y)?, default(z)?])
    }
}
