//! What a shader answers before it is compiled, and its own debug information.

use relume::direct3d::{self, Bytecode, Class, ResourceKind, Stage, SubobjectContent};
use relume::{Compiler, Input, Options};
use relume_testkit::dxil::*;

use crate::device::*;

/// An export that counts in `u1` and reads the heap, a compute shader that writes `u0`, and a work graph's node.
fn library() -> Vec<u8> {
    let mut p = Program::new();
    let (rays, []) = p.function([]);
    let counted = p.handle(UAV, 1, [0x900c, 12]);
    op!(p, BufferUpdateCounter, WORD; counted, 1u8);
    let element = op!(p, CreateHandleFromHeap, HANDLE; 3, false, false);
    p.annotate(element, [2, 0x409]);
    p.ret();
    let (threads, []) = p.function([]);
    let seven = p.value(7);
    p.write(0, seven);
    p.ret();
    let exports = [
        node![rays, "\x01?rays@@YAXXZ", (), (), node![8, 7]],
        node![threads, "threads", (), (), node![8, 5, 4, node![2, 3, 1], 23, node![8, 32, 16]]],
        node![threads, "node", (), (), node![8, 15]],
    ];
    p.finish("lib", &exports)
}

#[test]
fn a_library_lists_its_exports_and_the_resources_of_each() {
    let bytecode = Bytecode::read(&library()).unwrap();
    let exports = Vec::from_iter(bytecode.exports().iter().map(|export| (export.name.as_str(), export.stage)));
    assert_eq!(exports, [("rays", Some(Stage::RayGeneration)), ("threads", Some(Stage::Compute)), ("node", None)]);
    assert_eq!(bytecode.find_export("\x01?rays@@YAXXZ"), Some(0));
    let compute = &bytecode.exports()[1];
    let sizes = compute.wave_sizes.unwrap();
    assert_eq!((compute.threads, sizes.min, sizes.max, sizes.preferred), (Some([2, 3, 1]), 8, 32, Some(16)));

    let resources = |export| {
        let list = bytecode.resources(export).unwrap();
        Vec::from_iter(list.iter().map(|used| (used.class, used.register, used.kind, used.stride, used.has_counter)))
    };
    let texture = (Class::Srv, None, ResourceKind::Texture2D, None, false);
    assert_eq!(resources(0), [texture, (Class::Uav, Some(1), ResourceKind::StructuredBuffer, Some(12), true)]);
    assert_eq!(resources(1), [(Class::Uav, Some(0), ResourceKind::RawBuffer, None, false)]);
}

#[test]
fn an_export_of_bytecode_becomes_main() {
    let library = library();
    let options = Options::new().with_direct3d(direct3d::Options::default().with_export("threads"));
    let from_bytecode = Compiler::new().compile(Input::direct3d(&Bytecode::read(&library).unwrap()), &options);
    assert_eq!(from_bytecode, Compiler::new().compile(&library, &options));
    assert_eq!(results_of(library, &options, 1), [7]);
}

fn container(parts: &[(&[u8; 4], Vec<u8>)]) -> Vec<u8> {
    let header_size = 32 + 4 * parts.len();
    let mut offsets = Vec::new();
    let mut body = Vec::new();
    for (tag, data) in parts {
        offsets.push((header_size + body.len()) as u32);
        body.extend([&tag[..], &bytes(&[data.len() as u32]), data].concat());
    }
    let header = bytes(&[0, 0, 0, 0, 1, (header_size + body.len()) as u32, parts.len() as u32]);
    [&b"DXBC"[..], &header, &bytes(&offsets), &body].concat()
}

fn program_part(bitcode: &[u8]) -> Vec<u8> {
    [&bytes(&[0, 0, u32::from_le_bytes(*b"DXIL"), 0x106, 16, bitcode.len() as u32]), bitcode].concat()
}

#[test]
fn subobjects_are_read() {
    let strings = [&bytes(&[1, 16])[..], b"\0root\0link\0rays\0"].concat();
    let lists = bytes(&[2, 8, 1, 11]);
    let blobs = bytes(&[5, 4, 0x1234]);
    let table = bytes(&[
        6, 56, 2, 24, /* a local root signature */ 2, 1, 0, 4, 0, 0, /* an association */ 8, 6, 1, 0, 0, 0,
    ]);
    let data = [bytes(&[0x10, 4, 24, 48, 64, 76]), strings, lists, blobs, table].concat();
    let shader = container(&[(b"DXIL", program_part(&library())), (b"RDAT", data)]);

    let bytecode = Bytecode::read(&shader).unwrap();
    let [root, link] = bytecode.subobjects() else { panic!("{:?}", bytecode.subobjects()) };
    let SubobjectContent::RootSignature { is_local: true, offset, size } = root.content else { panic!("{root:?}") };
    assert_eq!((root.name.as_str(), words(&shader[offset..][..size])), ("root", vec![0x1234]));
    assert_eq!(link.content, SubobjectContent::Association { subobject: "root".into(), exports: vec!["rays".into()] });
}

#[test]
fn debug_information_has_the_lines_and_names_of_the_source() {
    let shader = |has_source: bool| {
        let mut p = Program::new();
        let (main, []) = p.function([]);
        let thread = op!(p, ThreadId, WORD; 0);
        let area = p.binary(MUL, thread, thread);
        if has_source {
            p.describe(area, "area", "square.hlsl", 4711);
        }
        p.write(0, area);
        p.compute(main, 2)
    };
    let shader = container(&[(b"ILDB", program_part(&shader(true))), (b"DXIL", program_part(&shader(false)))]);
    for is_wanted in [false, true] {
        let code = Compiler::new().compile(&shader, &Options::new().with_debug_info(is_wanted)).unwrap().code;
        relume_testkit::assert_valid(code.words().unwrap());
        let text = relume_testkit::disassemble(code.bytes());
        assert_eq!(["\"square.hlsl\"", "\"area\"", " 4711"].map(|part| text.contains(part)), [is_wanted; 3], "{text}");
    }
}
