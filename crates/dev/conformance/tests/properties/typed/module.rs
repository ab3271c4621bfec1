//! The module around the programs: its types, constants and buffers.

use fastrand::Rng;
use relume_plan::Specialization;

use super::kinds::{Family, Kind, interesting_bits};

/// The buffer of words starts with this many inputs. Each result has words of its own after them.
pub const INPUT_WORDS: u32 = 16;

/// The elements of the specialized array are at least this many, whatever the pipeline sets.
pub const LEAST_LENGTH: u32 = 2;

const HEAD: &str = "OpCapability Shader\nOpCapability Int8\nOpCapability Int16\nOpCapability Int64
    OpCapability Float16\nOpCapability Float64\nOpCapability StorageBuffer8BitAccess
    OpCapability StorageBuffer16BitAccess\nOpCapability SignedZeroInfNanPreserve
    %glsl = OpExtInstImport \"GLSL.std.450\"\nOpMemoryModel Logical GLSL450
    OpEntryPoint GLCompute %main \"main\" %words %records\nOpExecutionMode %main LocalSize 1 1 1
    OpExecutionMode %main SignedZeroInfNanPreserve 16\nOpExecutionMode %main SignedZeroInfNanPreserve 32
    OpExecutionMode %main SignedZeroInfNanPreserve 64
    OpDecorate %WordArray ArrayStride 4\nOpDecorate %Words Block\nOpMemberDecorate %Words 0 Offset 0
    OpDecorate %words DescriptorSet 0\nOpDecorate %words Binding 0
    OpDecorate %Records Block\nOpMemberDecorate %Records 0 Offset 0
    OpDecorate %records DescriptorSet 0\nOpDecorate %records Binding 1\n";

const BUFFERS: &str = "%void = OpTypeVoid\n%procedure = OpTypeFunction %void
    %WordArray = OpTypeRuntimeArray %Unsigned32x1\n%Words = OpTypeStruct %WordArray
    %to_words = OpTypePointer StorageBuffer %Words\n%words = OpVariable %to_words StorageBuffer
    %to_word = OpTypePointer StorageBuffer %Unsigned32x1
    %RecordArray = OpTypeRuntimeArray %Record\n%Records = OpTypeStruct %RecordArray
    %to_records = OpTypePointer StorageBuffer %Records\n%records = OpVariable %to_records StorageBuffer
    %to_record = OpTypePointer StorageBuffer %Record\n";

/// A module as assembly text, with what running it needs.
pub struct Batch {
    pub text: String,
    pub word_count: u32,
    pub record_bytes: u32,
    /// Other values for some of the specialization constants.
    pub settings: Vec<Specialization>,
}

/// Writes the sections of a module.
pub struct Generator {
    pub rng: Rng,
    pub decorations: String,
    pub globals: String,
    /// The variables of the function that is being written.
    pub variables: String,
    pub body: String,
    /// The label of the block that is being written.
    pub block: String,
    /// The values that may be used here. Their floats are ordinary numbers of a moderate size.
    pub known: Vec<(Kind, String)>,
    /// The same for the specialization constants and what is computed from them.
    pub specialized: Vec<(Kind, String)>,
    /// The members of `%Record`, a struct with gaps in the second buffer.
    pub members: Vec<Kind>,
    pub word_count: u32,
    settings: Vec<Specialization>,
    id_count: u32,
}

impl Batch {
    pub fn generate(rng: Rng, programs: u32) -> Self {
        let mut generator = Generator::new(rng);
        let stride = generator.declare_record();
        generator.globals += BUFFERS;
        generator.declare_specialization_constants();
        let mut functions = String::new();
        let mut calls = String::new();
        for number in 0..programs {
            functions += &generator.program(number);
            calls += &format!("%call{number} = OpFunctionCall %void %program{number}\n");
        }
        let main =
            format!("%main = OpFunction %void None %procedure\n%start = OpLabel\n{calls}OpReturn\nOpFunctionEnd");
        Self {
            text: [HEAD, &generator.decorations, &generator.globals, &functions, &main].concat(),
            word_count: generator.word_count,
            record_bytes: stride * programs,
            settings: generator.settings,
        }
    }
}

impl Generator {
    fn new(rng: Rng) -> Self {
        let mut globals = String::new();
        for kind in Kind::scalars().into_iter().flat_map(|scalar| (1..=4).map(move |lanes| scalar.with_lanes(lanes))) {
            globals += &kind.declaration();
            globals += &format!("{kind}_local = OpTypePointer Function {kind}\n");
            globals += &format!("{kind}_pair = OpTypeStruct {kind} {kind}\n");
        }
        Self {
            rng,
            decorations: String::new(),
            globals,
            variables: String::new(),
            body: String::new(),
            block: String::new(),
            known: Vec::new(),
            specialized: Vec::new(),
            members: Vec::new(),
            word_count: INPUT_WORDS,
            settings: Vec::new(),
            id_count: 0,
        }
    }

    pub fn fresh_id(&mut self) -> String {
        self.id_count += 1;
        format!("%n{}", self.id_count)
    }

    /// Adds a type or a constant, and gives its id.
    pub fn global(&mut self, definition: &str) -> String {
        let id = self.fresh_id();
        self.globals += &format!("{id} = {definition}\n");
        id
    }

    /// A constant with the same bits in every component.
    pub fn constant(&mut self, kind: Kind, bits: u64) -> String {
        let scalar = match kind.family {
            Family::Bool => self.global(&format!("OpConstant{} {}", truth(bits), kind.scalar())),
            _ => self.global(&format!("OpConstant {} {}", kind.scalar(), kind.literal(bits))),
        };
        if kind.lanes == 1 {
            return scalar;
        }
        self.global(&format!("OpConstantComposite {kind} {}", vec![scalar; kind.lanes as usize].join(" ")))
    }

    pub fn word(&mut self, number: u32) -> String {
        self.constant(Kind::WORD, number.into())
    }

    pub fn ordinary_bits(&mut self, kind: Kind) -> u64 {
        match kind.family {
            Family::Bool => self.rng.u64(..2),
            Family::Float => kind.float_bits(f64::from(self.rng.i32(-300..300)) / 10.0),
            _ => interesting_bits(&mut self.rng, kind.bits),
        }
    }

    /// Declares `%Record`, and gives its stride.
    fn declare_record(&mut self) -> u32 {
        let mut end = 0u32;
        let mut alignment = 4;
        for index in 0..self.rng.u32(2..=4) {
            let lanes = self.rng.u32(1..=4);
            let kind = Kind::random_integer(&mut self.rng, lanes);
            let own_alignment = kind.bits / 8 * lanes.next_power_of_two();
            let gap = 4 * self.rng.u32(..3);
            let start = if gap > 0 { end.next_multiple_of(4) + gap } else { end };
            let offset = start.next_multiple_of(own_alignment);
            self.decorations += &format!("OpMemberDecorate %Record {index} Offset {offset}\n");
            self.members.push(kind);
            end = offset + kind.bits / 8 * lanes;
            alignment = alignment.max(own_alignment);
        }
        let stride = end.next_multiple_of(alignment) + alignment * self.rng.u32(..2);
        self.decorations += &format!("OpDecorate %RecordArray ArrayStride {stride}\n");
        let members: Vec<_> = self.members.iter().map(Kind::to_string).collect();
        self.globals += &format!("%Record = OpTypeStruct {}\n", members.join(" "));
        stride
    }

    fn declare_specialization_constants(&mut self) {
        let length = self.rng.u32(LEAST_LENGTH..7);
        self.globals += &format!("%length = OpSpecConstant {} {LEAST_LENGTH}\n", Kind::WORD);
        self.decorations += "OpDecorate %length SpecId 0\n";
        self.settings.push(Specialization { id: 0, bytes: length.to_le_bytes().into() });
        for (id, kind) in (1..).zip(Kind::scalars()) {
            self.declare_settable(id, kind);
        }
        for _ in 0..30 {
            let kind = Kind::random(&mut self.rng);
            let constant = self.derived_constant(kind);
            self.specialized.push((kind, constant));
        }
    }

    fn declare_settable(&mut self, id: u32, kind: Kind) {
        let default = self.ordinary_bits(kind);
        let constant = match kind.family {
            Family::Bool => self.global(&format!("OpSpecConstant{} {kind}", truth(default))),
            _ => self.global(&format!("OpSpecConstant {kind} {}", kind.literal(default))),
        };
        self.decorations += &format!("OpDecorate {constant} SpecId {id}\n");
        self.specialized.push((kind, constant));
        if self.rng.bool() {
            let size = if kind == Kind::BOOL { 4 } else { kind.bits as usize / 8 };
            let bytes = self.ordinary_bits(kind).to_le_bytes()[..size].to_vec();
            self.settings.push(Specialization { id, bytes });
        }
    }

    /// A specialization constant of a type, or a plain one.
    pub fn specialized_value(&mut self, kind: Kind) -> String {
        let candidates: Vec<_> = self.specialized.iter().filter(|(other, _)| *other == kind).cloned().collect();
        if !candidates.is_empty() && self.rng.u8(..4) > 0 {
            return self.rng.choice(candidates).unwrap().1;
        }
        if kind.lanes == 1 {
            let bits = self.ordinary_bits(kind);
            return self.constant(kind, bits);
        }
        let parts: Vec<_> = (0..kind.lanes).map(|_| self.specialized_value(kind.scalar())).collect();
        self.global(&format!("OpSpecConstantComposite {kind} {}", parts.join(" ")))
    }

    fn derived_constant(&mut self, kind: Kind) -> String {
        let first = self.specialized_value(kind);
        let second = self.specialized_value(kind);
        let integer = Kind::random_integer(&mut self.rng, kind.lanes);
        let operation = match (self.rng.u8(..6), kind.family) {
            (0, _) => format!("Select {} {first} {second}", self.specialized_value(Kind::BOOL.with_lanes(kind.lanes))),
            (1, _) if kind.lanes == 1 => format!("CompositeExtract {} 1", self.specialized_value(kind.with_lanes(3))),
            (1, _) => format!("CompositeInsert {} {first} 1", self.specialized_value(kind.scalar())),
            (2 | 3, Family::Bool) => {
                let relation = self.pick(&["IEqual", "INotEqual", "ULessThan", "SLessThan", "SGreaterThanEqual"]);
                format!("{relation} {} {}", self.specialized_value(integer), self.specialized_value(integer))
            }
            (_, Family::Bool) => {
                format!("{} {first} {second}", self.pick(&["LogicalAnd", "LogicalOr", "LogicalEqual"]))
            }
            (_, Family::Float) => return first,
            (2, _) if integer.bits != kind.bits => format!("SConvert {}", self.specialized_value(integer)),
            (3, _) => format!("{} {first}", self.pick(&["Not", "SNegate"])),
            _ => format!("{} {first} {second}", self.pick(&["IAdd", "ISub", "IMul", "BitwiseXor", "BitwiseAnd"])),
        };
        self.global(&format!("OpSpecConstantOp {kind} {operation}"))
    }

    pub fn pick(&mut self, choices: &[&'static str]) -> &'static str {
        choices[self.rng.usize(..choices.len())]
    }
}

fn truth(bits: u64) -> &'static str {
    if bits == 0 { "False" } else { "True" }
}
