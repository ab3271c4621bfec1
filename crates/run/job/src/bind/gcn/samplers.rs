//! The sampler that an S# describes, as far as a plan can say it.

use relume_plan::{Border, Compare, Filter, Resource, Sampler, Wrap};

use super::fields::{self, Field};

const COMPARISONS: [Compare; 8] = [
    Compare::Never,
    Compare::Less,
    Compare::Equal,
    Compare::LessOrEqual,
    Compare::Greater,
    Compare::NotEqual,
    Compare::GreaterOrEqual,
    Compare::Always,
];

/// Vulkan has only one of the four modes that reach the border.
fn wrap(mode: u32) -> Wrap {
    match mode {
        0 => Wrap::Repeat,
        1 => Wrap::MirroredRepeat,
        2 => Wrap::ClampToEdge,
        3 => Wrap::MirrorClampToEdge,
        _ => Wrap::ClampToBorder,
    }
}

/// The last type takes its colour from a table, which a job lacks.
fn border(color_type: u32) -> Border {
    match color_type {
        1 => Border::OpaqueBlack,
        2 => Border::OpaqueWhite,
        _ => Border::TransparentBlack,
    }
}

pub fn sampler(words: &[u32], compares: bool) -> Resource {
    const BILINEAR: u32 = 1;
    const LINEAR_MIPS: u32 = 2;
    let read = |field: Field| field.of(words);
    let filter = |is_linear| if is_linear { Filter::Linear } else { Filter::Nearest };
    Resource::Sampler(Sampler {
        // The upper bit asks for anisotropy.
        filter: filter(read(fields::XY_MAG_FILTER) & BILINEAR != 0),
        mip_filter: filter(read(fields::MIP_FILTER) == LINEAR_MIPS),
        wrap: fields::CLAMP.map(read).map(wrap),
        border: border(read(fields::BORDER_COLOR_TYPE)),
        compare: if compares { Some(COMPARISONS[read(fields::DEPTH_COMPARE_FUNC) as usize]) } else { None },
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_border_has_the_colour_that_the_descriptor_names() {
        for (last_word, border) in
            [(0, Border::TransparentBlack), (1 << 30, Border::OpaqueBlack), (2 << 30, Border::OpaqueWhite)]
        {
            let expected = Sampler { wrap: [Wrap::ClampToBorder; 3], border, ..Sampler::new(Filter::Linear) };
            assert_eq!(sampler(&[0o666, 0, 1 << 20, last_word], false), Resource::Sampler(expected));
        }
    }
}
