//! Loads and stores of signature elements.

use relume_ir::spirv::StorageClass;
use relume_ir::{Error, Op, Result, Type, Value, ValueList};
use relume_lift::stage;

use super::Emitter;
use super::interface::{Shape, Varying};
use crate::shader::{Signature, Stage, SystemValue, interpolation};

/// The tessellator itself clamps to this.
const MAX_TESS_FACTOR: f32 = 64.0;

/// One row of a signature element. Rows and columns count from the element's first.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Port {
    pub signature: Signature,
    /// The position of the element in its signature.
    pub element: usize,
    pub row: Value,
    /// The vertex, control point or primitive. In a hull shader, `None` is the invocation's own.
    pub vertex: Option<Value>,
}

/// Where in the pixel an input is interpolated.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Evaluation {
    Centroid,
    Sample(Value),
    /// Offsets in sixteenths of a pixel, of which the low four bits count.
    Snapped([Value; 2]),
}

impl Emitter<'_, '_> {
    /// Reads one component as a scalar of `ty`: an input, or an output or patch constant of a hull shader.
    pub fn load_varying(&mut self, port: Port, column: u32, ty: Type) -> Result<Value> {
        let system = self.context.element(port.signature, port.element)?.system;
        if port.signature == Signature::Input && self.is_system_input(system) {
            let value = self.system_value(system, column)?;
            return Ok(self.adapt(value, ty));
        }
        let varying = self.context.varying(self.builder.module, port.signature, port.element)?;
        let value = match varying.shape {
            Shape::Rows { lanes, first, .. } if first + column < lanes => {
                let pointer = self.row_pointer(port, varying)?;
                let row = self.load(pointer);
                self.extract(row, first + column)
            }
            _ => {
                let pointer = self.component_pointer(port, varying, column)?;
                self.load(pointer)
            }
        };
        Ok(self.adapt(value, ty))
    }

    /// Whether an input comes from the pipeline, and not from the stage before.
    fn is_system_input(&self, system: SystemValue) -> bool {
        use SystemValue::*;
        match (self.context.shader.stage, system) {
            (Stage::Pixel, _) => !matches!(system, None | ClipDistance | CullDistance | Barycentrics),
            (Stage::Vertex, VertexId | InstanceId | StartVertex | StartInstance) => true,
            (Stage::Vertex, _) => system == ViewId,
            _ => matches!(system, PrimitiveId | ViewId | GsInstanceId | OutputControlPointId | DomainLocation),
        }
    }

    /// Writes the columns of a row that are given. A whole row takes one store.
    pub fn store_varying(&mut self, port: Port, mut values: [Option<Value>; 4]) -> Result<()> {
        let element = self.context.element(port.signature, port.element)?;
        let system = element.system;
        let ty = element.ty;
        let swizzle = self.context.target_swizzle(port.signature, element);
        if self.context.storage(port.signature) != StorageClass::Output {
            return Err(Error::malformed("an input is written"));
        }
        if system == SystemValue::ShadingRate && self.context.options.workarounds.ignore_shading_rate {
            return Ok(());
        }
        let mut varying = self.context.varying(self.builder.module, port.signature, port.element)?;
        for value in values.iter_mut().flatten() {
            *value = self.output_value(system, *value, varying.component);
        }
        if let (Some(twin), Some(value)) = (varying.twin, values[0]) {
            let value = self.adapt(value, ty);
            self.store(twin, value);
        }
        if let (Some(swizzle), Shape::Rows { first, .. }) = (swizzle, &mut varying.shape) {
            // A swizzle counts the components of the register, and `values` the columns of the element.
            let first_column = std::mem::take(first) as usize;
            values = swizzle.map(|source| {
                let column = usize::from(source).checked_sub(first_column)?;
                values.get(column).copied().flatten()
            });
        }
        self.store_columns(port, varying, values)
    }

    /// What Vulkan's variable gets for a component that the shader writes.
    fn output_value(&mut self, system: SystemValue, value: Value, ty: Type) -> Value {
        let value = self.adapt(value, ty);
        match system {
            SystemValue::TessFactor | SystemValue::InsideTessFactor => self.limit_tess_factor(value),
            SystemValue::Viewport => self.viewport_of_view(value),
            _ => value,
        }
    }

    fn store_columns(&mut self, port: Port, varying: Varying, values: [Option<Value>; 4]) -> Result<()> {
        if let Shape::Rows { lanes, first: 0, .. } = varying.shape
            && let Some(whole_row) = values[..lanes as usize].iter().copied().collect::<Option<ValueList>>()
        {
            let pointer = self.row_pointer(port, varying)?;
            let row = self.vector(&whole_row);
            self.store(pointer, row);
            return Ok(());
        }
        for (column, value) in (0..).zip(values) {
            let Some(value) = value else { continue };
            let pointer = self.component_pointer(port, varying, column)?;
            self.store(pointer, value);
        }
        Ok(())
    }

    /// Applies the hull shader's bound and the host's. A NaN culls the patch, so it has to stay.
    fn limit_tess_factor(&mut self, factor: Value) -> Value {
        let declared = self.context.shader.properties.max_tess_factor.unwrap_or(MAX_TESS_FACTOR);
        let limit = self.context.options.workarounds.max_tess_factor.map_or(declared, |own| declared.min(own as f32));
        if limit >= MAX_TESS_FACTOR {
            return factor;
        }
        let is_above = self.compare(Op::FOrdGreaterThan, factor, limit);
        self.select(is_above, limit, factor)
    }

    /// Interpolates one component of a pixel shader's input anew.
    pub fn evaluate_input(&mut self, port: Port, column: u32, at: Evaluation) -> Result<Value> {
        let element = self.context.element(port.signature, port.element)?;
        if self.context.shader.stage != Stage::Pixel || self.is_system_input(element.system) {
            return Err(Error::unsupported(format!("{} cannot be interpolated anew", element.name)));
        }
        if element.ty != Type::F32 || element.interpolation == interpolation::FLAT || element.is_per_vertex {
            return self.load_varying(port, column, Type::F32);
        }
        let varying = self.context.varying(self.builder.module, port.signature, port.element)?;
        let (pointer, lane) = match varying.shape {
            Shape::Rows { lanes, .. } if column < lanes => (self.row_pointer(port, varying)?, column),
            _ => (self.component_pointer(port, varying, column)?, 0),
        };
        let evaluation = match at {
            Evaluation::Centroid => stage::Evaluation::Centroid,
            Evaluation::Sample(sample) => stage::Evaluation::Sample(sample),
            Evaluation::Snapped(offsets) => {
                let [first_bit, width] = [0, 4].map(|number| self.u32(number));
                let steps =
                    offsets.map(|offset| self.emit(Op::BitFieldSExtract, Type::U32, &[offset, first_bit, width]));
                stage::Evaluation::Offset { steps, steps_per_pixel: 16.0 }
            }
        };
        let value = evaluation.read(self, pointer);
        Ok(self.extract(value, lane))
    }

    /// The indices that select the vertex and the row.
    fn path(&mut self, port: Port, varying: Varying) -> Result<ValueList> {
        let mut path = ValueList::new();
        if varying.is_arrayed {
            path.push(match port.vertex {
                Some(vertex) => vertex,
                None if self.context.shader.stage == Stage::Hull => {
                    self.system_value(SystemValue::OutputControlPointId, 0)?
                }
                None => self.u32(0),
            });
        }
        if let Shape::Rows { is_array: true, .. } = varying.shape {
            path.push(port.row);
        }
        Ok(path)
    }

    fn row_pointer(&mut self, port: Port, varying: Varying) -> Result<Value> {
        let path = self.path(port, varying)?;
        Ok(self.access_chain(varying.variable, &path))
    }

    fn component_pointer(&mut self, port: Port, varying: Varying, column: u32) -> Result<Value> {
        let columns = self.context.element(port.signature, port.element)?.columns;
        let mut path = self.path(port, varying)?;
        match varying.shape {
            Shape::Rows { lanes: 1, .. } if column == 0 => {}
            Shape::Rows { lanes, first, .. } if first + column < lanes => path.push(self.u32(first + column)),
            Shape::Scalars { first } if column < columns => {
                let row = self.scale(port.row, columns);
                path.push(self.add(row, first + column));
            }
            _ => return Err(Error::malformed(format!("a signature element has no column {column}"))),
        }
        Ok(self.access_chain(varying.variable, &path))
    }
}
