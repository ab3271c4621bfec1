//! What the page is told. Each part succeeds or fails by itself, so that a shader that has no GLSL still shows the rest.

use relume::inspect::{self, Listing};
use relume::{Compiler, Error, Format, Input, Options, Place, Result};
use serde_json::{Value, json};

use crate::request::{Request, Subject};

pub fn to(request: &Request, shader: &[u8]) -> Value {
    let bare = request.bare_input(shader);
    let env = bare.format().and_then(|format| request.env(format));
    let input = match &env {
        Ok(Some(env)) => env.input(shader),
        _ => bare,
    };
    let options = env.as_ref().map_err(Error::clone).and_then(|_| request.options());
    let mut session = Session { compiler: Compiler::new(), input, listing: Listing::of(input) };
    match request.subject {
        Subject::Code => json!({
            "format": bare.format().ok().map(|format| format!("{format:?}")),
            "isRaw": Format::detect(shader).is_none(),
        "listing": session.outcome(session.listing.as_ref().map(|listing| json!(listing.text)).map_err(Error::clone)),
            "spirv": session.attempt(&options, Session::spirv),
            "glsl": session.attempt(&options, Session::glsl),
        }),
        Subject::Passes => session.attempt(&options, Session::passes),
        Subject::Graphs => session.attempt(&options, Session::graphs),
    }
}

struct Session<'a> {
    compiler: Compiler,
    input: Input<'a>,
    listing: Result<Listing>,
}

impl Session<'_> {
    fn attempt(&mut self, options: &Result<Options>, work: fn(&mut Self, &Options) -> Result<Value>) -> Value {
        let result = options.as_ref().map_err(Error::clone).and_then(|options| work(self, options));
        self.outcome(result)
    }

    fn outcome(&self, result: Result<Value>) -> Value {
        match result {
            Ok(value) => json!({ "value": value }),
            Err(error) => {
                let line = match error.place() {
                    Place::Offset(position) | Place::Address(position) => self.line_of(position),
                    _ => None,
                };
                json!({ "failure": { "message": error.to_string(), "line": line } })
            }
        }
    }

    fn line_of(&self, position: u64) -> Option<u32> {
        self.listing.as_ref().ok()?.line_of(position)
    }

    fn spirv(&mut self, options: &Options) -> Result<Value> {
        let output = self.compiler.compile(self.input, options)?;
        Ok(json!({
                    "words": output.code.words(),
                    "text": relume::disassemble(output.code.bytes())?,
                    "reflection": output.reflection,
        // JavaScript would round the bits of a 64-bit constant, so what is saved is written here.
        "reflectionText": format!("{:#}\n", json!(output.reflection)),
                    "notices": output.notices,
                }))
    }

    fn glsl(&mut self, options: &Options) -> Result<Value> {
        let glsl = inspect::linked_glsl(&mut self.compiler, self.input, options)?;
        let link = |&(line, position): &(u32, u64)| Some(json!({ "listing": self.line_of(position)?, "glsl": line }));
        let links: Vec<Value> = glsl.origins.iter().filter_map(link).collect();
        Ok(json!({ "text": glsl.output.code.text(), "links": links, "notices": glsl.output.notices }))
    }

    fn passes(&mut self, options: &Options) -> Result<Value> {
        let snapshots = inspect::passes(&mut self.compiler, self.input, options)?;
        Ok(snapshots.iter().map(|snapshot| json!({ "pass": snapshot.pass, "text": snapshot.text })).collect())
    }

    fn graphs(&mut self, options: &Options) -> Result<Value> {
        let [before, after] = inspect::graphs(&mut self.compiler, self.input, options)?;
        Ok(json!({ "before": before, "after": after }))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn code_of(shader: &str, env: Option<&str>) -> Value {
        let folder = relume_testkit::fixtures().join("cases/draw-cutout");
        let env = env.map(|name| std::fs::read_to_string(folder.join(name)).unwrap());
        let request = json!({
            "subject": "code", "rawFormat": "gcn", "env": env, "level": 2, "isRelaxed": false, "dialect": "Vulkan",
            "constants": {},
        });
        to(&serde_json::from_value(request).unwrap(), &std::fs::read(folder.join(shader)).unwrap())
    }

    #[test]
    fn the_sample_of_each_format_is_linked_to_its_glsl() {
        for (shader, env, mnemonic) in [
            ("spirv/fragment.spv", None, "OpImageSample"),
            ("dxil/fragment.dxil", None, "dx.op.sample"),
            ("dxbc/fragment.dxbc", None, "sample r0"),
            ("gcn-aco/fragment.bin", Some("gcn-aco/fragment.env.json"), "image_sample"),
            ("maxwell/fragment.dksh", Some("maxwell/fragment.env.json"), "TEXS"),
        ] {
            let code = code_of(shader, env);
            let line_with = |text: &Value, part| text.as_str().unwrap().lines().position(|line| line.contains(part));
            let link = json!({
                "listing": line_with(&code["listing"]["value"], mnemonic).unwrap() + 1,
                "glsl": line_with(&code["glsl"]["value"]["text"], "texture(").unwrap() + 1,
            });
            assert!(code["glsl"]["value"]["links"].as_array().unwrap().contains(&link), "{shader}: {link} in {code}");
        }
    }

    #[test]
    fn a_console_shader_without_its_env_is_still_listed() {
        let code = code_of("maxwell/fragment.dksh", None);
        assert!(code["listing"]["value"].as_str().unwrap().contains("KIL"));
        assert!(code["glsl"]["failure"]["message"].as_str().unwrap().contains("guest state"));
    }
}
