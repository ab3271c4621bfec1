//! Reads the bindings from a shader's text, and renumbers them from 0, since a driver has only a few of each kind.

/// More than any case has, so that a number tells its set and its binding.
pub const BINDINGS_PER_SET: u32 = 1 << 12;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    UniformBlock,
    StorageBlock,
    Texture,
    Image,
}

/// One declaration of a resource.
#[derive(Debug)]
pub struct Slot {
    pub kind: Kind,
    pub set: u32,
    pub binding: u32,
    /// The new number.
    pub unit: u32,
    /// The name to bind it by, if the version has no bindings.
    pub name: Option<String>,
}

#[derive(Default)]
pub struct Slots(pub Vec<Slot>);

impl Slots {
    pub fn renumber(&mut self, text: &str) -> String {
        text.lines().map(|line| self.renumber_line(line) + "\n").collect()
    }

    fn renumber_line(&mut self, line: &str) -> String {
        let Some((before, rest)) = line.split_once("binding = ") else { return line.to_owned() };
        let after = rest.trim_start_matches(|letter: char| letter.is_ascii_digit());
        let number: u32 = rest[..rest.len() - after.len()].parse().unwrap();
        // A declaration ends in its type and its name, or in the name of its block.
        let words: Vec<&str> = after.trim_end_matches([';', '{']).split_whitespace().collect();
        let [.., ty, name] = words[..] else { return line.to_owned() };
        let kind = match ty {
            "uniform" => Kind::UniformBlock,
            "buffer" => Kind::StorageBlock,
            _ if ty.contains("sampler") => Kind::Texture,
            _ => Kind::Image,
        };
        let unit = self.0.iter().filter(|slot| slot.kind == kind).count() as u32;
        let name = if before.starts_with("/*") { Some(name.to_owned()) } else { None };
        self.0.push(Slot { kind, set: number / BINDINGS_PER_SET, binding: number % BINDINGS_PER_SET, unit, name });
        format!("{before}binding = {unit}{after}")
    }
}
