//! The inputs and outputs of a stage, taken apart into scalars.

use std::fmt;

use relume_ir::spirv::{BuiltIn, Decoration, ExecutionModel, StorageClass};
use relume_ir::{Attrs, Scalar, Type, TypeKind, Value};

use super::build::Builder;
use crate::cell::U32;
use crate::stop::Result;

/// What identifies one scalar of an interface, whichever variable declares it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Slot {
    /// `index` is the second source of dual-source blending.
    Location { location: u32, component: u32, index: u32 },
    /// A built-in, and which of its scalars.
    BuiltIn(BuiltIn, u32),
    /// A scalar of the payload of a ray, a callable shader or a task.
    Payload(u32),
    /// A scalar of the attributes of a hit.
    Attribute(u32),
}

impl fmt::Display for Slot {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Slot::Location { location, component, index: 0 } => {
                write!(out, "location {location}, component {component}")
            }
            Slot::Location { location, component, index } => {
                write!(out, "location {location}, index {index}, component {component}")
            }
            Slot::BuiltIn(built_in, component) => write!(out, "{built_in:?}[{component}]"),
            Slot::Payload(index) => write!(out, "scalar {index} of the payload"),
            Slot::Attribute(index) => write!(out, "scalar {index} of the hit attributes"),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Interpolation {
    Perspective,
    Linear,
    Flat,
}

/// Where in a pixel an input is interpolated.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Point {
    Center,
    Centroid,
    Sample(u32),
}

/// One scalar of an interface.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Port {
    pub slot: Slot,
    /// The vertex or primitive, in a stage that sees several.
    pub element: Option<u32>,
    pub cell: u32,
    /// Whether the cell is the workgroup's.
    pub is_shared: bool,
    pub scalar: Scalar,
    pub is_signed: bool,
    pub interpolation: Interpolation,
    pub is_at_centroid: bool,
    pub is_per_sample: bool,
    pub variable: Value,
}

/// What the decorations met so far say about the next scalar.
#[derive(Clone, Copy)]
struct Cursor {
    port: Port,
    location: u32,
    component: u32,
    index: u32,
    built_in: Option<(BuiltIn, u32)>,
}

impl Builder<'_> {
    /// Lists the scalars of a variable that starts at `cell`, if it belongs to the interface.
    pub(super) fn add_ports(&mut self, variable: Value, cell: u32, is_shared: bool) -> Result<()> {
        use StorageClass::*;
        let (class, ty) = self.pointee(variable)?;
        let model = self.program.entry.model;
        let (is_read, is_written) = match class {
            Input => (true, false),
            Output => (false, true),
            IncomingRayPayloadKHR | IncomingCallableDataKHR => (true, true),
            HitAttributeKHR => (model != ExecutionModel::IntersectionKHR, model == ExecutionModel::IntersectionKHR),
            TaskPayloadWorkgroupEXT => (model != ExecutionModel::TaskEXT, model == ExecutionModel::TaskEXT),
            _ => return Ok(()),
        };
        let slot = Slot::Payload(0);
        let interpolation = Interpolation::Perspective;
        let first = Port {
            slot,
            element: None,
            cell,
            is_shared,
            scalar: U32,
            is_signed: false,
            interpolation,
            is_at_centroid: false,
            is_per_sample: false,
            variable,
        };
        let ports = if matches!(class, Input | Output) {
            self.varyings(first, class, ty)?
        } else {
            let slot = if class == HitAttributeKHR { Slot::Attribute } else { Slot::Payload };
            let port = |(index, scalar)| Port { slot: slot(index), cell: cell + index, scalar, ..first };
            (0..).zip(self.program.layouts.scalars(ty)).map(port).collect()
        };
        if is_read {
            self.program.inputs.extend(&ports);
        }
        if is_written {
            self.program.outputs.extend(&ports);
        }
        Ok(())
    }

    fn varyings(&mut self, port: Port, class: StorageClass, ty: Type) -> Result<Vec<Port>> {
        let mut cursor = Cursor { port, location: 0, component: 0, index: 0, built_in: None };
        self.apply(&mut cursor, self.module.values[port.variable].attrs, None);
        let mut ports = Vec::new();
        match self.module.types.kind(ty) {
            TypeKind::Array { element, .. } if self.is_per_element(port.variable, class) => {
                let stride = self.program.layouts.cells(element)?;
                for index in 0..self.program.layouts.cells(ty)?.checked_div(stride).unwrap_or(0) {
                    let port = Port { element: Some(index), cell: port.cell + index * stride, ..cursor.port };
                    self.walk(element, &mut Cursor { port, ..cursor }, &mut ports)?;
                }
            }
            _ => self.walk(ty, &mut cursor, &mut ports)?,
        }
        Ok(ports)
    }

    /// Whether the outermost array of a variable runs over vertices or primitives, and not over locations.
    fn is_per_element(&self, variable: Value, class: StorageClass) -> bool {
        let is_level =
            matches!(self.module.built_in(variable), Some(BuiltIn::TessLevelInner | BuiltIn::TessLevelOuter));
        let is_per_patch = is_level || self.module.is_decorated(variable, Decoration::Patch);
        match self.program.entry.model {
            ExecutionModel::TessellationControl => !is_per_patch,
            ExecutionModel::TessellationEvaluation | ExecutionModel::Geometry => {
                class == StorageClass::Input && !is_per_patch
            }
            ExecutionModel::MeshEXT => class == StorageClass::Output,
            _ => self.module.is_decorated(variable, Decoration::PerVertexKHR),
        }
    }

    fn apply(&self, cursor: &mut Cursor, attrs: Attrs, member: Option<u16>) {
        for decoration in self.module.decorations(attrs).iter().filter(|decoration| decoration.member == member) {
            match (decoration.kind, decoration.literal()) {
                (Decoration::Location, Some(location)) => cursor.location = location,
                (Decoration::Component, Some(component)) => cursor.component = component,
                (Decoration::Index, Some(index)) => cursor.index = index,
                (Decoration::BuiltIn, Some(number)) => cursor.built_in = BuiltIn::from_u32(number).zip(Some(0)),
                (Decoration::Centroid, _) => cursor.port.is_at_centroid = true,
                (Decoration::Sample, _) => cursor.port.is_per_sample = true,
                (Decoration::Flat, _) => cursor.port.interpolation = Interpolation::Flat,
                (Decoration::NoPerspective, _) => cursor.port.interpolation = Interpolation::Linear,
                _ => {}
            }
        }
    }

    fn walk(&mut self, ty: Type, cursor: &mut Cursor, ports: &mut Vec<Port>) -> Result<()> {
        let types = &self.module.types;
        if self.program.layouts.cells(ty)? == 0 {
            return Ok(());
        }
        match types.kind(ty) {
            TypeKind::Struct { .. } => {
                for (index, member) in (0..=u16::MAX).zip(types.members(ty)) {
                    let mut inner = *cursor;
                    self.apply(&mut inner, types.attrs(ty), Some(index));
                    self.walk(member.ty, &mut inner, ports)?;
                    cursor.location = inner.location;
                    cursor.port.cell = inner.port.cell;
                }
            }
            TypeKind::Array { element: part, .. } | TypeKind::Matrix { column: part, .. } => {
                for _ in 0..self.program.layouts.count(ty).unwrap_or(0) {
                    self.walk(part, cursor, ports)?;
                }
            }
            _ => {
                cursor.port.scalar = self.program.layouts.scalar(ty);
                cursor.port.is_signed = types.is_signed(ty);
                cursor.vector(types.lanes(ty), ports);
            }
        }
        Ok(())
    }
}

impl Cursor {
    /// A location has four components of up to 32 bits. A wider scalar takes two.
    fn vector(&mut self, lanes: u32, ports: &mut Vec<Port>) {
        let width = u32::from(self.port.scalar.bits.div_ceil(32));
        for lane in 0..lanes {
            let position = self.component % 4 + lane * width;
            let location = self.location.wrapping_add(position / 4);
            let slot = match &mut self.built_in {
                Some((built_in, next)) => Slot::BuiltIn(*built_in, std::mem::replace(next, *next + 1)),
                None => Slot::Location { location, component: position % 4, index: self.index },
            };
            ports.push(Port { slot, ..self.port });
            self.port.cell += 1;
        }
        self.location = self.location.wrapping_add((lanes * width).div_ceil(4));
    }
}
