//! Colours on their way to a render target: the alpha test, and the formats that the host lacks.

use relume_ir::{Builder, Error, ErrorKind, Op, Result, Type, Value};
use relume_lift::pipeline::declare_target;

use super::Outputs;
use crate::api::{ColorConversion, NumberFormat, State};
use crate::words::Words;

const ALPHA: u32 = 3;

impl Outputs {
    /// Stores the vector that a pixel shader exports to a colour target.
    pub fn export_color(&mut self, builder: &mut Builder, state: &State, target: u32, mut color: Value) -> Result<()> {
        if target == 0 && state.alpha_test.is_some() {
            require_floats(builder, color, "alpha_test")?;
            let alpha = builder.extract(color, ALPHA);
            let variable = self.alpha_variable(builder);
            builder.store(variable, alpha);
        }
        let conversion = state.color_conversions.get(target as usize).copied().unwrap_or_default();
        if conversion != ColorConversion::default() {
            color = convert(builder, conversion, color)?;
        }
        let ty = builder.ty(color);
        let name = format!("color{target}");
        let variable =
            self.variable(target, || declare_target(builder, target, ty, state.dual_source_blending, &name))?;
        builder.store(variable, color);
        Ok(())
    }

    /// Runs the alpha test, if there is one. It stands at the end of the shader, where no derivative can follow.
    pub fn test_alpha(&mut self, builder: &mut Builder, state: &State) {
        let Some(comparison) = state.alpha_test else { return };
        let variable = self.alpha_variable(builder);
        let alpha = builder.load(variable);
        self.draw_block(builder, state).test_alpha(builder, comparison, alpha);
    }

    /// A pixel that exports no colour counts as opaque.
    fn alpha_variable(&mut self, builder: &mut Builder) -> Value {
        let opaque = builder.f32(1.0);
        *self.alpha.get_or_insert_with(|| builder.add_local(Type::F32, Some(opaque)))
    }
}

fn require_floats(builder: &Builder, color: Value, field: &str) -> Result<()> {
    if builder.types.component(builder.ty(color)) == Type::F32 {
        return Ok(());
    }
    Err(Error::new(ErrorKind::Guest, format!("{field}: it needs floats, and the target takes integers")))
}

fn convert(builder: &mut Builder, conversion: ColorConversion, color: Value) -> Result<Value> {
    if conversion.number_format.is_some() {
        require_floats(builder, color, "color_conversions")?;
    }
    let channels = conversion.swizzle.map(|source| {
        let number = builder.extract(color, source.into());
        match conversion.number_format {
            None => number,
            Some(NumberFormat::Srgb) if u32::from(source) == ALPHA => number,
            Some(format) => encode(builder, format, conversion.bits[usize::from(source)], number),
        }
    });
    Ok(builder.vector(&channels))
}

/// A normalized number rounds to the nearest step, and a scaled one toward zero.
fn encode(builder: &mut Builder, format: NumberFormat, bits: u8, number: Value) -> Value {
    let largest_unsigned = (u32::MAX >> (32 - bits)) as f32;
    let largest_signed = (u32::MAX >> (32 - bits) >> 1) as f32;
    let rounded = |builder: &mut Builder, low: f32, factor: f32, addend: f32| {
        let clamped = builder.clamp_float(number, low, 1.0);
        let scaled = builder.binary(Op::FMul, clamped, factor);
        let moved = builder.binary(Op::FAdd, scaled, addend);
        builder.unary(Op::RoundEven, moved)
    };
    let whole = match format {
        NumberFormat::Srgb => return to_srgb(builder, number),
        NumberFormat::Unorm => rounded(builder, 0.0, largest_unsigned, 0.0),
        NumberFormat::Snorm => rounded(builder, -1.0, largest_signed, 0.0),
        // The integer c stands for (2c + 1) / (2^bits - 1).
        NumberFormat::SnormNoZero => rounded(builder, -1.0, largest_unsigned / 2.0, -0.5),
        NumberFormat::Uscaled => builder.clamp_float(number, 0.0, largest_unsigned),
        NumberFormat::Sscaled => builder.clamp_float(number, -largest_signed - 1.0, largest_signed),
    };
    if matches!(format, NumberFormat::Unorm | NumberFormat::Uscaled) {
        return builder.emit(Op::ConvertFToUSat, Type::U32, &[whole]);
    }
    let word = builder.emit(Op::ConvertFToSSat, Type::U32, &[whole]);
    builder.bitcast(Type::I32, word)
}

fn to_srgb(builder: &mut Builder, number: Value) -> Value {
    let linear = builder.clamp_float(number, 0.0, 1.0);
    let is_dark = builder.compare(Op::FOrdLessThanEqual, linear, 0.003_130_8);
    let dark = builder.binary(Op::FMul, linear, 12.92);
    let power = builder.binary(Op::Pow, linear, 1.0 / 2.4);
    let stretched = builder.binary(Op::FMul, power, 1.055);
    let bright = builder.binary(Op::FSub, stretched, 0.055);
    builder.choose(is_dark, dark, bright)
}
