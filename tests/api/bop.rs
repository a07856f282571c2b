//! BOP's folders and results.

use std::path::Path;

use dpm3d::data::{Dataset, write_image};
use serde_json::{Value, json};

use crate::cli::run;
use crate::support::shapes::cuboid;
use crate::support::{random_image, write};

const HEADER: &str = "scene_id,im_id,obj_id,score,R,t,time\n";
const IDENTITY: &str = "1 0 0 0 1 0 0 0 1";

/// Object 1 has no symmetry, 2 a half turn and 3 any turn. Image 0 shows each, and image 1 two of the first.
fn data_set(root: &Path) {
    let corners: String = cuboid([-30.0, -40.0, 0.0], [30.0, 40.0, 1.0])
        .concat()
        .iter()
        .map(|[x, y, z]| format!("{x} {y} {z}\n"))
        .collect();
    let faces: String = (0..12).map(|face| format!("3 {} {} {}\n", 3 * face, 3 * face + 1, 3 * face + 2)).collect();
    let header = "ply\nformat ascii 1.0\nelement vertex 36\nproperty float x\nproperty float y\nproperty float z\n\
                  element face 12\nproperty list uchar int vertex_indices\nend_header\n";
    (1..4).for_each(|id| drop(write(root, &format!("models/obj_00000{id}.ply"), format!("{header}{corners}{faces}"))));
    let facts = json!({
        "1": {"diameter": 100},
        "2": {"diameter": 100, "symmetries_discrete": [[-1, 0, 0, 0, 0, -1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1]]},
        "3": {"diameter": 100, "symmetries_continuous": [{"axis": [0, 0, 1], "offset": [0, 0, 0]}]},
    });
    write(root, "models/models_info.json", facts.to_string());
    let truth =
        |id: u32, x: i32| json!({"obj_id": id, "cam_R_m2c": [1, 0, 0, 0, 1, 0, 0, 0, 1], "cam_t_m2c": [x, 0, 1000]});
    let seen = |x: i32, share: f32| json!({"bbox_obj": [85 + x / 2, 80, 30, 40], "visib_fract": share});
    let camera = json!({"cam_K": [500, 0, 100, 0, 500, 100, 0, 0, 1]});
    for (name, first, second) in [
        ("gt", json!([truth(1, 0), truth(2, 0), truth(3, 0)]), json!([truth(1, -100), truth(1, 100), truth(1, 0)])),
        (
            "gt_info",
            json!([seen(0, 1.0), seen(0, 1.0), seen(0, 1.0)]),
            json!([seen(-100, 0.5), seen(100, 0.5), seen(0, 0.05)]),
        ),
        ("camera", camera.clone(), camera),
    ] {
        write(root, &format!("test_x/000004/scene_{name}.json"), json!({"0": first, "1": second}).to_string());
    }
    (0..2).for_each(|id| {
        write_image(root.join(format!("test_x/000004/rgb/00000{id}.png")), &random_image(0, 200, 200)).unwrap()
    });
}

fn scores(folder: &Path, arguments: &str) -> Vec<Value> {
    let (status, out, errors) = run(folder, &format!("eval {arguments} --json"));
    assert_eq!(status, 0, "{errors}");
    out.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()["pose"].clone()).collect()
}

#[test]
fn poses_are_scored_with_their_symmetries_and_each_instance_once() {
    let folder = tempfile::tempdir().unwrap();
    data_set(folder.path());
    for part in ["", "test_x", "test_x/000004"] {
        let dataset = Dataset::load(folder.path().join(part), "test").unwrap();
        assert!(dataset.is_bop() && dataset.classes() == ["obj_000001", "obj_000002", "obj_000003"]);
    }
    assert!(Dataset::load(folder.path(), "trainval").unwrap_err().to_string().contains("there are: test_x"));
    // 22 mm and 11 px aside; one instance twice and the other too late; a half turn; a turn by 37 degrees.
    let rows = format!(
        "{HEADER}4,0,1,1,{IDENTITY},22 0 1000,-1\n4,1,1,3,{IDENTITY},100 0 1000,-1\n4,1,1,2,{IDENTITY},101 0 1000,-1\n\
         4,1,1,1,{IDENTITY},-100 0 1000,-1\n4,0,2,1,-1 0 0 0 -1 0 0 0 1,0 0 1000,-1\n4,0,3,1,.8 -.6 0 .6 .8 0 0 0 1,0 0 1000,-1\n"
    );
    write(folder.path(), "r.csv", rows);
    let all = scores(folder.path(), ". --results r.csv");
    let rounded =
        |group: &Value| ["objects", "add", "proj5", "mssd", "mspd"].map(|name| group[name].as_f64().unwrap().round());
    assert_eq!(rounded(&all[0]["clear"]), [1.0, 0.0, 0.0, 60.0, 80.0]);
    assert_eq!(rounded(&all[0]["all"]), [3.0, 33.0, 33.0, 53.0, 60.0]);
    assert_eq!(rounded(&all[1]["all"]), [1.0, 100.0, 100.0, 100.0, 100.0]);
    assert_eq!(rounded(&all[2]["all"])[2..], [100.0; 3]);
    assert_eq!(scores(folder.path(), ". --results r.csv --class 2"), all[1..2]);
    write(folder.path(), "r.csv", format!("{HEADER}4,0,1,1,1 0 0,0 0 1000,-1\n"));
    assert!(run(folder.path(), "eval . --results r.csv").2.contains("line 2: R must have 9"));
}
