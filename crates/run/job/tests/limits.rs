//! A job just within a limit loads, and one just beyond it is refused.

use std::fs::{self, File};

use relume_job::Job;
use relume_testkit::assert_limit;
use serde_json::{Value, json};

/// Loads a dispatch with these keys changed, from a text of at least `text_bytes`, beside `data.bin`.
fn load(keys: Value, text_bytes: usize, data_bytes: usize) -> anyhow::Result<Job> {
    let folder = tempfile::tempdir()?;
    let mut job = json!({"format": "spirv", "stages": {"compute": {"file": "empty"}}, "dispatch": [1, 1, 1]});
    for (key, value) in keys.as_object().into_iter().flatten() {
        job[key] = value.clone();
    }
    let text = job.to_string();
    fs::write(folder.path().join("job.json"), " ".repeat(text_bytes.saturating_sub(text.len())) + &text)?;
    fs::write(folder.path().join("empty"), [])?;
    File::create(folder.path().join("data.bin"))?.set_len(data_bytes as u64)?;
    Job::load(&folder.path().join("job.json"))
}

fn buffer(name: &str, binding: usize) -> Value {
    json!({"name": name, "file": "data.bin", "binding": binding})
}

#[test]
fn the_size_of_the_text() {
    assert_limit(16 << 20, "larger than", |bytes| load(json!({}), bytes, 0));
}

#[test]
fn the_number_of_resources() {
    let buffers = |count| Vec::from_iter((0..count).map(|number| buffer(&format!("b{number}"), number)));
    assert_limit(4096, "at most", |count| load(json!({"buffers": buffers(count)}), 0, 4));
}

#[test]
fn the_length_of_a_name() {
    assert_limit(200, "200", |bytes| load(json!({"buffers": [buffer(&"n".repeat(bytes), 0)]}), 0, 4));
}

#[test]
fn workgroups() {
    assert_limit(65_535, "65535", |count| load(json!({"dispatch": [1, count, 1]}), 0, 0));
}

#[test]
fn the_width_of_a_texture() {
    let texture = |width| json!({"name": "t", "file": "data.bin", "width": width, "height": 1, "binding": 0});
    assert_limit(8192, "8192", |width| load(json!({"textures": [texture(width)]}), 0, 4 * width));
}

#[test]
fn the_levels_of_a_texture() {
    let texture =
        |levels| json!({"name": "t", "file": "data.bin", "width": 8, "height": 1, "levels": levels, "binding": 0});
    let bytes = |levels| (0..levels).map(|level| 4 * (8 >> level)).sum();
    assert_limit(4, "levels", |levels| load(json!({"textures": [texture(levels)]}), 0, bytes(levels)));
}
