//! Says what a file is that holds no compiled shader, since giving the source is a common slip.

/// This much of a file tells whether it is text.
const SAMPLE_BYTES: usize = 4096;

/// What gives a kind of text away, and what to do with it.
const KINDS: [(&[&str], &str); 4] = [
    (&["OpCapability", "OpMemoryModel", "; SPIR-V"], "SPIR-V assembly text: assemble it first, as with spirv-as"),
    (&["#version"], "GLSL source text: compile it first, as with glslang"),
    (
        &["target datalayout", "; Input signature", "dcl_", "s_endpgm"],
        "assembly text: relume reads the binary that it lists",
    ),
    (&["SV_", "cbuffer", "numthreads", "register("], "HLSL source text: compile it first, as with dxc"),
];

/// What is wrong with an input that is empty or is text.
pub fn complaint(bytes: &[u8]) -> Option<String> {
    if bytes.is_empty() {
        return Some("the input is empty".to_owned());
    }
    let sample = &bytes[..bytes.len().min(SAMPLE_BYTES)];
    let is_utf16 = sample.starts_with(&[0xff, 0xfe]) && sample.get(3) == Some(&0) && sample.get(5) == Some(&0);
    // Machine code is full of control bytes, and no instruction that ends a program is valid UTF-8.
    let is_plain = |byte: &u8| !byte.is_ascii_control() || byte.is_ascii_whitespace();
    if !is_utf16 && !sample.iter().all(is_plain) {
        return None;
    }
    let text = String::from_utf8_lossy(sample).replace('\0', "");
    let damaged = text.matches(char::REPLACEMENT_CHARACTER).count();
    if damaged > sample.len() / 16 && !is_utf16 {
        return None;
    }
    let kind = KINDS.iter().find(|(signs, _)| signs.iter().any(|sign| text.contains(sign)));
    Some(format!("the input is {}", kind.map_or("text, and not a compiled shader", |(_, advice)| advice)))
}
