//! The companions of rect and quad lists.

use serde_json::json;

use crate::geometry;
use crate::scene::{CLEAR, Color, Scene, Vertex, place, vertex};

/// Round the edge of a rectangle.
fn corners() -> [Vertex; 4] {
    [vertex(0.25, 0.125), vertex(0.75, 0.125), vertex(0.75, 0.5), vertex(0.25, 0.5)]
}

fn within(x: f32, y: f32, color: Color) -> Color {
    if (0.25..0.75).contains(&x) && (0.125..0.5).contains(&y) { color } else { CLEAR }
}

fn list(topology: &str, pixel_program: &'static str, order: &[usize]) -> Scene {
    let vertices = order.iter().map(|&corner| corners()[corner]);
    Scene::new(pixel_program).with("draw", json!({"topology": topology})).with_vertices(vertices)
}

#[test]
fn any_vertex_of_a_rect_may_have_the_right_angle() {
    for order in [[0, 1, 3], [1, 2, 3], [2, 0, 3]] {
        list("rects", "shade", &order).assert_draws(|x, y| within(x, y, place(x, y)));
    }
}

#[test]
fn a_flat_parameter_comes_from_the_provoking_vertex() {
    for (topology, order, provoking) in [("rects", &[1, 2, 3][..], 0), ("quads", &[0, 1, 2, 3], 3)] {
        let expected = corners()[order[provoking]][1];
        list(topology, "second_attribute", order)
            .map_vertices(|vertex| vertex[2] = vertex[1])
            .with("vertex", json!({"provoking_vertex": provoking}))
            .with("fragment", json!({"inputs": [{"param": 0}, {"param": 1, "flat": true}]}))
            .assert_draws(|x, y| within(x, y, expected));
    }
}

#[test]
fn a_rect_clears_one_layer() {
    list("rects", "layer", &[0, 1, 3])
        .map_vertices(|vertex| vertex[3][2] = f32::from_bits(1))
        .with("vertex", json!({"misc_exports": ["layer"]}))
        .with("draw", json!({"layers": 2}))
        .assert_draws(|x, y| within(x, y - 1.0, [x, y - 1.0, 1.0, 1.0]));
}

#[test]
fn distances_reach_the_fourth_corner() {
    list("rects", "shade", &[0, 1, 3])
        .map_vertices(|vertex| vertex[3][0] = vertex[1][0] - 0.5)
        .with("vertex", json!({"clip_distance_mask": 1}))
        .assert_draws(|x, y| if x > 0.5 { within(x, y, place(x, y)) } else { CLEAR });
}

#[test]
fn a_geometry_shader_gets_the_three_vertices_of_a_rect() {
    geometry::scene("stores_first", "copy").with("draw", json!({"topology": "rects"})).assert_draws(place);
}
