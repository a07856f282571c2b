// Reading one filter response. The importer binds `responses`.
#include "deformation"

// A filter's response is the sum of its patches' responses, which are zero outside their planes.
fn response(plane: Plane, first_patch: i32, size: vec2i, at: vec2i) -> f32 {
    var sum = 0.0;
    var start = plane.start + first_patch * plane.patch_stride;
    for (var y = 0; y < size.y; y += PATCH) {
        for (var x = 0; x < size.x; x += PATCH) {
            let local = at + vec2i(x, y) - plane.origin;
            let stored = within(local, vec2i(0), plane.size - 1);
            sum += select(0.0, responses[start + select(0, local.y * plane.size.x + local.x, stored)], stored);
            start += plane.patch_stride;
        }
    }
    return sum;
}
