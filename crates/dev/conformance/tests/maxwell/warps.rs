//! Operations across all 32 lanes of a warp, whatever the size of a subgroup.

use std::fs;

use relume_device::Device;
use relume_job::{Backend, Job};

use crate::{fixture, words};

const WARP: usize = 32;

/// What `compute-warp.comp` makes of the items of one warp.
fn model(items: &[u32]) -> Vec<u32> {
    let is_uniform = items.iter().all(|&item| (item < 5) == (items[0] < 5));
    let last = if items.contains(&0) && !is_uniform { items[0] } else { items[WARP - 1] };
    (0..WARP).map(|lane| items[..lane].iter().filter(|&&item| item > 9).count() as u32 + last + lane as u32).collect()
}

#[test]
fn votes_and_shuffles_see_their_own_warp_in_subgroups_of_any_size() {
    let items: Vec<u32> = (0..2 * WARP as u32).map(|index| (index * 7 + 3) % 23 + index / WARP as u32).collect();
    let env: serde_json::Value =
        serde_json::from_slice(&fs::read(fixture("stages/compute-warp.comp.env.json")).unwrap()).unwrap();
    let address = &env["constants"][1]["words"];
    let job = serde_json::json!({
        "format": "maxwell",
        "stages": {"compute": {"file": fixture("stages/compute-warp.comp.dksh"), "env": fixture("stages/compute-warp.comp.env.json")}},
        "dispatch": [1, 1, 1],
        "buffers": [{"name": "items", "file": "items", "address": address[0].as_u64().unwrap() | address[1].as_u64().unwrap() << 32}],
    });
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("job"), job.to_string()).unwrap();
    fs::write(folder.path().join("items"), items.iter().flat_map(|item| item.to_le_bytes()).collect::<Vec<_>>())
        .unwrap();
    let job = Job::load(&folder.path().join("job")).unwrap();
    let device = Device::open().unwrap();
    let interpreted = [4, 8, 16, 32, 64].map(|lanes| (Backend::Interpreter, Some(lanes)));
    for (backend, lanes) in interpreted.into_iter().chain([(Backend::Vulkan(&device), None)]) {
        let outcome = job.run(backend, lanes).unwrap();
        assert_eq!(words(outcome.block("items").unwrap()), items.chunks(WARP).flat_map(model).collect::<Vec<_>>());
    }
}
