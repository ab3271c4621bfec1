//! Debug information for a translated shader, whose source is its listing. A debugger then steps through guest code.

use relume_ir::debug::{DEBUG_INFO_SET, DebugOp, DebugPlace};
use relume_ir::spirv::SourceLanguage;
use relume_ir::{Flags, Location, Module, Op, Source, Type, Value};
use rustc_hash::FxHashMap;

/// The bytes of text that surely fit in one `OpString`.
const MAX_STRING_BYTES: usize = 0xf000 * 4;
const DEBUG_INFO_VERSION: u32 = 100;
const DWARF_VERSION: u32 = 4;

/// Gives the module a source with this name and text, and each instruction its line there. `line_of` knows the line of
/// a guest address or an offset, counted from 1. What has a line in a file of its own keeps that.
pub fn describe_by_listing(module: &mut Module, name: &str, listing: &str, line_of: impl Fn(u64) -> Option<u32>) {
    module.debug.set = Some(module.instruction_sets.len() as u32);
    module.instruction_sets.push(module.symbols.add(DEBUG_INFO_SET));
    if module.version < Module::LATEST_VERSION {
        module.require_extension("SPV_KHR_non_semantic_info");
    }
    let source = declare_source(module, name, listing);
    let [version, dwarf, language, zero, one] =
        [DEBUG_INFO_VERSION, DWARF_VERSION, SourceLanguage::Unknown as u32, 0, 1].map(|number| module.u32(number));
    let unit = module.declare_debug(DebugOp::DebugCompilationUnit, &[version, dwarf, source, language]);
    let void = module.values.intern(Op::TypeRef, Type::VOID, &[], &[]);
    let signature = module.declare_debug(DebugOp::DebugTypeFunction, &[zero, void]);

    let mut lines = Lines { listing: source, files: FxHashMap::default(), line_of };
    for id in module.functions.keys() {
        if !module.functions[id].is_defined() {
            continue;
        }
        let entry = module.entry_points.iter().find(|entry| entry.function == id).map(|entry| entry.name);
        let name = module.string(entry.unwrap_or(module.functions[id].name));
        let scope =
            module.declare_debug(DebugOp::DebugFunction, &[name, signature, source, one, zero, unit, name, zero, one]);
        module.debug.functions[id] = Some(scope);
        if entry.is_some() {
            let [compiler, arguments] = ["relume", ""].map(|text| string(module, text));
            module.declare_debug(DebugOp::DebugEntryPoint, &[scope, unit, compiler, arguments]);
        }
        let function = &module.functions[id];
        let of_insts = function.insts().map(|inst| module.values[inst].location);
        let locations: Vec<Location> = of_insts.chain(function.blocks.values().map(|block| block.location)).collect();
        for location in locations {
            if location != Location::NONE && module.debug.places[location].scope.is_none() {
                module.debug.places[location] =
                    DebugPlace { line: lines.at(module, location), scope: Some(scope), inlined_at: None };
            }
        }
    }
}

fn string(module: &mut Module, text: &str) -> Value {
    let symbol = module.symbols.add(text);
    module.string(symbol)
}

fn declare_source(module: &mut Module, name: &str, text: &str) -> Value {
    let (first, mut rest) = text.split_at(text.floor_char_boundary(MAX_STRING_BYTES));
    let operands = [string(module, name), string(module, first)];
    let source = module.declare_debug(DebugOp::DebugSource, &operands);
    while !rest.is_empty() {
        let (piece, after) = rest.split_at(rest.floor_char_boundary(MAX_STRING_BYTES));
        let piece = string(module, piece);
        module.declare_debug(DebugOp::DebugSourceContinued, &[piece]);
        rest = after;
    }
    source
}

struct Lines<F> {
    listing: Value,
    /// The `DebugSource` of each file that locations name.
    files: FxHashMap<Value, Value>,
    line_of: F,
}

impl<F: Fn(u64) -> Option<u32>> Lines<F> {
    fn at(&mut self, module: &mut Module, location: Location) -> Option<Value> {
        let (source, line) = match module.source(location) {
            Source::Unknown => return None,
            Source::Address(position) | Source::Offset(position) => (self.listing, (self.line_of)(position)?),
            Source::Line { file, line, .. } => {
                (*self.files.entry(file).or_insert_with(|| module.declare_debug(DebugOp::DebugSource, &[file])), line)
            }
        };
        let [line, column] = [line, 0].map(|number| module.u32(number));
        Some(module.new_debug_inst(DebugOp::DebugLine, &[source, line, line, column, column], Flags::GLOBAL))
    }
}
