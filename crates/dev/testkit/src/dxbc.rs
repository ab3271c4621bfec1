//! Turns assembly into a DXBC container. It shares no code and no table with the decoder that it tests.
//!
//! The first line is the model, such as `ps_5_0`. Lines and `;` separate statements:
//!
//! - `.in`, `.out` or `.patch`, then a semantic, its index, a system value, `f32`, `u32` or `i32`, a register with its
//!   mask, and perhaps a stream: `.in SV_Position 0 1 f32 0.xyzw`.
//! - `.icb` and the words of the immediate constant buffer.
//! - `.repeat`, a count and an instruction.
//! - A mnemonic and its operands. `_sat` and `_nz` or `_z` may follow the mnemonic, then `:N` for the bits of the
//!   opcode token from bit 11, then `@u,v,w` for a texel offset. Operands have no spaces in them.

const OPCODES: &str = include_str!("dxbc/opcodes.tsv");

/// Each register type's prefix and number, and whether its registers have four components.
const FILES: [(&str, u32, bool); 31] = [
    ("r", 0, true),
    ("v", 1, true),
    ("o", 2, true),
    ("x", 3, true),
    ("s", 6, false),
    ("t", 7, true),
    ("cb", 8, true),
    ("icb", 9, true),
    ("label", 10, false),
    ("vPrim", 11, false),
    ("oDepth", 12, false),
    ("null", 13, false),
    ("rasterizer", 14, true),
    ("oMask", 15, false),
    ("m", 16, false),
    ("vOutputControlPointID", 22, false),
    ("vForkInstanceID", 23, true),
    ("vJoinInstanceID", 24, true),
    ("vicp", 25, true),
    ("vocp", 26, true),
    ("vpc", 27, true),
    ("vDomain", 28, true),
    ("u", 30, true),
    ("g", 31, true),
    ("vThreadID", 32, true),
    ("vThreadGroupID", 33, true),
    ("vThreadIDInGroup", 34, true),
    ("vCoverage", 35, true),
    ("vThreadIDInGroupFlattened", 36, false),
    ("vGSInstanceID", 37, true),
    ("vCycleCounter", 40, true),
];

const EXTENDED: u32 = 1 << 31;

/// A pixel shader that uses each kind of field of an instruction and of an operand.
pub const EVERY_FIELD: &str = "ps_5_0
    .in A 0 0 f32 0.xy; .out SV_Target 0 0 f32 0.xyzw; .icb 1.5 2 -3 0x7fc00000
    dcl_global_flags:1; dcl_constantbuffer:1 cb2[4]; dcl_sampler s0; dcl_resource:3 t0, 0x5555
    dcl_input_ps:3 v0.xy; dcl_output o0; dcl_temps 1; dcl_indexable_temp 0 2 4
    sample@-1,2,0 r0, v0.xyxx, t0.zyxw, s0
    loop
      mad_sat x0[r0.y+1].xz, -|r0.xxyy|, cb2[r0.w+3].x, l(0.5,1.0,2.0,3.0)
      switch r0.x; case l(3); dadd r0.xy, r0, d(0.25); break; endswitch
      breakc_z r0.z
    endloop
    iadd o0, x0[1].wzyx, l(-2); ret";

/// Words in little-endian order.
pub fn bytes(words: &[u32]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_le_bytes()).collect()
}

/// The bits of a decimal or hexadecimal integer, or of a float if the text has a point.
pub fn word(text: &str) -> u32 {
    match text.strip_prefix("0x") {
        Some(hex) => u32::from_str_radix(hex, 16).unwrap(),
        None if text.contains('.') => text.parse::<f32>().unwrap().to_bits(),
        None => text.parse::<i64>().unwrap_or_else(|_| panic!("{text} is no number")) as u32,
    }
}

fn component(letter: char) -> u32 {
    "xyzw".find(letter).unwrap() as u32
}

fn mask(letters: &str) -> u32 {
    letters.chars().map(|letter| 1 << component(letter)).sum()
}

/// Splits `[a][b].xy` into its indices and what follows them.
fn split_indices(mut text: &str) -> (Vec<&str>, &str) {
    let digits = text.find(|letter: char| !letter.is_ascii_digit()).unwrap_or(text.len());
    let mut indices = if digits > 0 { vec![&text[..digits]] } else { Vec::new() };
    text = &text[digits..];
    while text.starts_with('[') {
        let mut depth = 0;
        let end = text.find(|letter| {
            depth += i32::from(letter == '[') - i32::from(letter == ']');
            depth == 0
        });
        indices.push(&text[1..end.unwrap()]);
        text = &text[end.unwrap() + 1..];
    }
    (indices, text.trim_start_matches('.'))
}

fn register(text: &str, is_masked: bool) -> Vec<u32> {
    let name_end = text.find(|letter: char| !letter.is_ascii_alphabetic()).unwrap_or(text.len());
    let (name, rest) = text.split_at(name_end);
    let &(_, file, is_vector) = FILES.iter().find(|file| file.0 == name).unwrap_or_else(|| panic!("no file {name}"));
    let (indices, letters) = split_indices(rest);
    let selection = match letters.len() {
        0 if is_vector && !is_masked => 2 | 1 << 2 | 0xe4 << 4,
        0 if is_vector => 2 | 0xf << 4,
        0 => 1,
        _ if is_masked => 2 | mask(letters) << 4,
        1 => 2 | 2 << 2 | component(letters.chars().next().unwrap()) << 4,
        _ => 2 | 1 << 2 | letters.chars().rev().fold(0, |bits, letter| bits << 2 | component(letter)) << 4,
    };
    let mut words = vec![selection | file << 12 | (indices.len() as u32) << 20];
    for (slot, index) in indices.into_iter().enumerate() {
        let (relative, offset) = index.rsplit_once('+').map_or((None, index), |(left, right)| (Some(left), right));
        words.push(word(offset));
        if let Some(relative) = relative {
            words[0] |= 3 << (22 + 3 * slot);
            words.extend(operand(relative, false));
        }
    }
    words
}

fn operand(text: &str, is_masked: bool) -> Vec<u32> {
    let negate = text.starts_with('-');
    let absolute = text.ends_with('|');
    let text = text.trim_matches(['-', '|']);
    let immediate = |file: u32, is_scalar: bool| vec![if is_scalar { 1 } else { 2 } | file << 12];
    let mut words = match text.trim_end_matches(')').split_once('(') {
        Some(("l", list)) => [immediate(4, !list.contains(',')), list.split(',').map(word).collect()].concat(),
        Some((_, list)) => {
            let doubles = list.split(',').map(|number| number.parse::<f64>().unwrap().to_bits());
            [immediate(5, !list.contains(',')), doubles.flat_map(|bits| [bits as u32, (bits >> 32) as u32]).collect()]
                .concat()
        }
        None => register(text, is_masked),
    };
    if negate || absolute {
        words[0] |= EXTENDED;
        words.insert(1, 1 | u32::from(negate) << 6 | u32::from(absolute) << 7);
    }
    words
}

fn instruction(head: &str, operands: &[&str]) -> Vec<u32> {
    let (head, offset) = head.split_once('@').map_or((head, None), |(head, offset)| (head, Some(offset)));
    let (name, control) = head.split_once(':').map_or((head, 0), |(name, control)| (name, word(control)));
    let row = |name: &str| OPCODES.lines().map(|line| Vec::from_iter(line.split('\t'))).find(|row| row[1] == name);
    let suffixed = |(suffix, bits)| Some((row(name.strip_suffix(suffix)?)?, bits));
    let (row, bits) = [("", 0), ("_sat", 1 << 13), ("_nz", 1 << 18), ("_z", 0)]
        .into_iter()
        .find_map(suffixed)
        .unwrap_or_else(|| panic!("no opcode {name}"));
    let mut words = vec![word(row[0]) | bits | control << 11];
    if let Some(offset) = offset {
        words[0] |= EXTENDED;
        words.push(offset.split(',').zip([9, 13, 17]).fold(1, |bits, (text, at)| bits | (word(text) & 0xf) << at));
    }
    let mut kinds = row[2].split(' ');
    for text in operands.iter().map(|text| text.trim_end_matches(',')) {
        let is_destination = kinds.next().is_some_and(|kind| kind.starts_with(char::is_uppercase));
        if text.starts_with(|letter: char| letter.is_ascii_digit()) {
            words.push(word(text));
        } else {
            words.extend(operand(text, is_destination || name.starts_with("dcl_")));
        }
    }
    words[0] |= (words.len() as u32) << 24;
    words
}

/// A signature part in the form with streams and precisions.
fn signature(elements: &[Vec<&str>]) -> Vec<u8> {
    const HEADER_BYTES: usize = 8;
    const ELEMENT_BYTES: usize = 32;
    let mut words = vec![elements.len() as u32, HEADER_BYTES as u32];
    let mut names = Vec::new();
    for element in elements {
        let [name, index, system_value, ty, place, stream @ ..] = &element[..] else { panic!("bad {element:?}") };
        let (register, letters) = place.split_once('.').unwrap();
        let name_offset = (HEADER_BYTES + ELEMENT_BYTES * elements.len() + names.len()) as u32;
        let ty = 1 + ["u32", "i32", "f32"].iter().position(|name| name == ty).unwrap() as u32;
        let stream = stream.first().map_or(0, |text| word(text));
        words.extend([stream, name_offset, word(index), word(system_value), ty, word(register), mask(letters), 0]);
        names.extend(name.bytes().chain([0]));
    }
    names.resize(names.len().next_multiple_of(4), 0);
    [bytes(&words), names].concat()
}

fn container(parts: &[(&str, Vec<u8>)]) -> Vec<u8> {
    let header_bytes = 32 + 4 * parts.len();
    let mut offsets = Vec::new();
    let mut body = Vec::new();
    for (tag, data) in parts {
        offsets.push((header_bytes + body.len()) as u32);
        body.extend([tag.as_bytes(), &bytes(&[data.len() as u32]), data].concat());
    }
    let header = [0, 0, 0, 0, 1, (header_bytes + body.len()) as u32, parts.len() as u32];
    [b"DXBC".to_vec(), bytes(&header), bytes(&offsets), body].concat()
}

/// The container of a program.
pub fn assemble(text: &str) -> Vec<u8> {
    let statements = text.split(['\n', ';']).map(|statement| Vec::from_iter(statement.split_whitespace()));
    let mut statements = statements.filter(|statement| !statement.is_empty());
    let model = Vec::from_iter(statements.next().unwrap()[0].split('_'));
    let kind = ["ps", "vs", "gs", "hs", "ds", "cs"].iter().position(|&name| name == model[0]).unwrap() as u32;
    let mut tokens = vec![kind << 16 | word(model[1]) << 4 | word(model[2]), 0];
    let mut inputs = Vec::new();
    let mut outputs = Vec::new();
    let mut patch = Vec::new();
    for statement in statements {
        let head = statement[0];
        let rest = &statement[1..];
        match head {
            ".in" => inputs.push(rest.to_vec()),
            ".out" => outputs.push(rest.to_vec()),
            ".patch" => patch.push(rest.to_vec()),
            ".icb" => {
                tokens.extend([53 | 3 << 11, 2 + rest.len() as u32].into_iter().chain(rest.iter().map(|x| word(x))))
            }
            ".repeat" => tokens.extend(instruction(rest[1], &rest[2..]).repeat(word(rest[0]) as usize)),
            _ => tokens.extend(instruction(head, rest)),
        }
    }
    tokens[1] = tokens.len() as u32;
    let [inputs, outputs, patch] = [inputs, outputs, patch].map(|elements| signature(&elements));
    container(&[("ISG1", inputs), ("OSG1", outputs), ("PSG1", patch), ("SHEX", bytes(&tokens))])
}
