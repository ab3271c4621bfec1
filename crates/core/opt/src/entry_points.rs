//! Narrows a module to one of its entry points.

use relume_ir::analysis::{CallGraph, Table, used_globals};
use relume_ir::{EntryPoint, Error, ErrorKind, Module, Result, Value};

use crate::strip;

/// Removes the entry points with other names, and the functions and variables that only those use.
pub fn keep_entry_point(module: &mut Module, name: &str) -> Result<()> {
    let names: Vec<&str> = module.entry_points.iter().map(|entry| &module.symbols[entry.name]).collect();
    if !names.contains(&name) {
        return Err(Error::new(ErrorKind::Options, format!("there is no entry point {name:?}, only {names:?}")));
    }
    let (kept, dropped): (Vec<_>, Vec<_>) =
        std::mem::take(&mut module.entry_points).into_iter().partition(|entry| &module.symbols[entry.name] == name);

    let mut is_foreign = Table::filled(module.values.count(), false);
    for variable in variables_of(module, &dropped)? {
        is_foreign[variable] = true;
    }
    for variable in variables_of(module, &kept)? {
        is_foreign[variable] = false;
    }
    module.globals.retain(|&global| !is_foreign[global]);
    module.entry_points = kept;

    let mut is_reached = Table::filled(module.functions.len(), false);
    for &id in CallGraph::of(module)?.bottom_up() {
        is_reached[id] = true;
    }
    strip::functions(module, &is_reached);
    Ok(())
}

/// The variables that some entry points use or list. Code that they share is walked once.
fn variables_of(module: &Module, entries: &[EntryPoint]) -> Result<Vec<Value>> {
    let functions: Vec<_> = entries.iter().map(|entry| entry.function).collect();
    let mut variables = used_globals(module, &functions)?;
    variables.extend(entries.iter().flat_map(|entry| &entry.interface));
    Ok(variables)
}
