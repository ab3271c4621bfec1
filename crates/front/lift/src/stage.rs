//! The interface of a stage: its built-ins, its varyings, and what transform feedback captures of them.
//!
//! A *varying* is an input or an output that stages match by its location. An [`Interface`] declares both kinds of
//! variable, and remembers the execution modes that they imply.

mod built_ins;

use relume_ir::spirv::{BuiltIn, Decoration as Kind, ExecutionMode, ExecutionModel, StorageClass};
use relume_ir::{Builder, Decoration, EntryPoint, Module, Op, Result, Type, Value};
use relume_target::{Feature, Target};
use smallvec::SmallVec;

/// The inputs and outputs of one entry point. Each is declared when it is first asked for.
#[derive(Clone, Debug)]
pub struct Interface {
    model: ExecutionModel,
    /// The type of the built-ins that are `int` in GLSL. SPIR-V allows either sign.
    integer: Type,
    built_ins: Vec<(BuiltIn, StorageClass, Value)>,
    modes: SmallVec<[ExecutionMode; 4]>,
}

impl Interface {
    /// An interface with no variables. `integer` is `u32` or `i32`: the type of built-ins such as `Layer`.
    pub fn new(model: ExecutionModel, integer: Type) -> Self {
        Self { model, integer, built_ins: Vec::new(), modes: SmallVec::new() }
    }

    /// Notes an execution mode that has no operands.
    pub fn add_mode(&mut self, mode: ExecutionMode) {
        if !self.modes.contains(&mode) {
            self.modes.push(mode);
        }
    }

    /// Gives the entry point the modes that were noted, or that the variables imply.
    pub fn finish(&self, entry: &mut EntryPoint) {
        for &mode in &self.modes {
            entry.add_mode(mode, &[]);
        }
    }

    /// Lets transform feedback write an output to a buffer.
    pub fn capture(&mut self, module: &mut Module, output: Value, capture: Capture) {
        self.add_mode(ExecutionMode::Xfb);
        module.decorate(output, Decoration::word(Kind::XfbBuffer, capture.buffer));
        module.decorate(output, Decoration::word(Kind::XfbStride, capture.stride));
        module.decorate(output, Decoration::word(Kind::Offset, capture.offset));
    }
}

/// Where transform feedback puts an output.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Capture {
    /// The number of the buffer.
    pub buffer: u32,
    /// The bytes from one vertex to the next.
    pub stride: u32,
    /// The bytes from the start of a vertex to the output.
    pub offset: u32,
}

/// An input or an output at a location.
#[derive(Clone, Copy, Debug)]
pub struct Varying {
    /// `Input` or `Output`.
    pub class: StorageClass,
    /// The location of its first row.
    pub location: u32,
    /// Its first component in that location.
    pub component: u32,
    /// Its type for one vertex.
    pub ty: Type,
    /// How many vertices or primitives it has a value for, if it is an array of those.
    pub vertices: Option<u32>,
}

impl Varying {
    /// One that starts at the first component, and belongs to the invocation's own vertex or pixel.
    pub fn new(class: StorageClass, location: u32, ty: Type) -> Self {
        Self { class, location, component: 0, ty, vertices: None }
    }

    /// Declares its variable.
    pub fn declare(self, module: &mut Module, name: &str) -> Value {
        let ty = per_vertex(module, self.ty, self.vertices);
        let variable = module.add_global(self.class, ty, name, &[Decoration::word(Kind::Location, self.location)]);
        if self.component != 0 {
            module.decorate(variable, Decoration::word(Kind::Component, self.component));
        }
        variable
    }
}

/// `ty`, or an array of it for each of several vertices.
pub fn per_vertex(module: &mut Module, ty: Type, vertices: Option<u32>) -> Type {
    match vertices {
        Some(count) => module.array_type(ty, count),
        None => ty,
    }
}

/// Where in a pixel an input is interpolated.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Point {
    /// In the middle.
    Center,
    /// Somewhere in the part that the primitive covers.
    Centroid,
    /// At the invocation's sample.
    Sample,
}

/// How an input of a pixel varies over its primitive.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Interpolation {
    /// Not at all.
    Flat,
    /// The shader gets the values of the three vertices.
    PerVertex,
    /// It is interpolated.
    Smooth {
        /// Whether that is linear on the screen, and not in perspective.
        is_linear: bool,
        /// Where.
        point: Point,
    },
}

impl Interpolation {
    /// Adds the decorations that say so to an input.
    pub fn decorate(self, module: &mut Module, input: Value) {
        let mut add = |kind| module.decorate(input, Decoration::flag(kind));
        match self {
            Self::Flat => add(Kind::Flat),
            Self::PerVertex => add(Kind::PerVertexKHR),
            Self::Smooth { is_linear, point } => {
                if is_linear {
                    add(Kind::NoPerspective);
                }
                match point {
                    Point::Center => {}
                    Point::Centroid => add(Kind::Centroid),
                    Point::Sample => add(Kind::Sample),
                }
            }
        }
    }
}

/// Where one read of a smooth input takes it.
#[derive(Clone, Copy, Debug)]
pub enum Evaluation {
    /// Where its decorations say.
    AsDeclared,
    /// At the centroid.
    Centroid,
    /// At the sample with this number.
    Sample(Value),
    /// Away from the centre.
    Offset {
        /// Signed integers, for x and y.
        steps: [Value; 2],
        /// How many steps a pixel has: a power of two.
        steps_per_pixel: f32,
    },
}

impl Evaluation {
    /// Reads an input, or a part of one, through a pointer.
    pub fn read(self, builder: &mut Builder, input: Value) -> Value {
        let (_, ty) = crate::memory::pointee(builder, input);
        match self {
            Self::AsDeclared => builder.load(input),
            Self::Centroid => builder.emit(Op::InterpolateAtCentroid, ty, &[input]),
            Self::Sample(sample) => builder.emit(Op::InterpolateAtSample, ty, &[input, sample]),
            Self::Offset { steps, steps_per_pixel } => {
                let pixels = steps.map(|steps| {
                    let steps = builder.emit(Op::ConvertSToF, Type::F32, &[steps]);
                    builder.binary(Op::FMul, steps, 1.0 / steps_per_pixel)
                });
                let offset = builder.vector(&pixels);
                builder.emit(Op::InterpolateAtOffset, ty, &[input, offset])
            }
        }
    }
}

/// Puts an output of a geometry shader on a stream.
pub fn assign_stream(module: &mut Module, output: Value, stream: u32, target: &Target) -> Result<()> {
    if stream != 0 {
        target.require(Feature::TransformFeedback, "a geometry stream")?;
        module.decorate(output, Decoration::word(Kind::Stream, stream));
    }
    Ok(())
}

/// What a geometry shader does to its strip of vertices.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StripAction {
    /// Appends a vertex with the current outputs.
    Emit,
    /// Starts a new strip.
    Cut,
}

impl StripAction {
    /// Appends the action. A shader that has only the first stream need not name it.
    pub fn emit(self, builder: &mut Builder, stream: Option<u32>, target: &Target) -> Result<()> {
        let (plain, on_stream) = match self {
            Self::Emit => (Op::EmitVertex, Op::EmitStreamVertex),
            Self::Cut => (Op::EndPrimitive, Op::EndStreamPrimitive),
        };
        let Some(stream) = stream else {
            builder.effect(plain, &[]);
            return Ok(());
        };
        target.require(Feature::TransformFeedback, "a geometry stream")?;
        let stream = builder.u32(stream);
        builder.effect(on_stream, &[stream]);
        Ok(())
    }
}
