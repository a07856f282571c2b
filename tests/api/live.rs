//! Pipes, and streams that the tests serve on loopback.

use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::process::{Command, Stdio};

use dpm3d::data::{VideoOptions, VideoReader, VideoSource};
use dpm3d::detect::ImageDetections;

use crate::cli::{command, run};
use crate::support::{random_image, random_model};

/// A grey video of 48x48 pixels.
fn header(rate: u32) -> Vec<u8> {
    format!("YUV4MPEG2 W48 H48 F{rate}:1 Ip A1:1 Cmono\n").into()
}

fn frames(count: usize) -> Vec<u8> {
    [&b"FRAME\n"[..], &random_image(1, 48, 16)].concat().repeat(count)
}

/// Serves one client, and gives the address.
fn serve(talk: impl FnOnce(TcpStream) -> std::io::Result<()> + Send + 'static) -> String {
    let server = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = server.local_addr().unwrap().to_string();
    std::thread::spawn(move || talk(server.accept()?.0));
    address
}

fn workspace() -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    random_model(7, 1, 0, 4).save(folder.path().join("m.dpm")).unwrap();
    folder
}

fn parsed(out: &str) -> Vec<ImageDetections> {
    out.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

#[test]
fn a_slow_reader_of_an_hour_long_stream_gets_the_newest_frames_and_a_count_of_the_rest() {
    let address = serve(|mut client| client.write_all(&[header(1), frames(3600)].concat()));
    let source = VideoSource::named(format!("tcp://{address}")).unwrap();
    let reader = VideoReader::open_source(&source, &VideoOptions::default()).unwrap();
    let slowly = reader.inspect(|_| std::thread::sleep(std::time::Duration::from_millis(100)));
    let taken: Vec<_> = slowly.map(Result::unwrap).collect();
    assert!(taken.len() < 1800 && taken.last().unwrap().number == 3599);
    for (frame, earlier) in taken.iter().zip(0..) {
        assert_eq!((frame.dropped, frame.time), (Some(frame.number - earlier), frame.number.into()));
    }
}

#[test]
fn a_piped_recording_loses_no_frame() {
    let folder = workspace();
    let mut child = command(folder.path(), "detect - -m m.dpm --format jsonl --stride 10");
    let mut child = child.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let mut input = child.stdin.take().unwrap();
    std::thread::spawn(move || input.write_all(&[header(1), frames(200)].concat()));
    let lines = parsed(&String::from_utf8(child.wait_with_output().unwrap().stdout).unwrap());
    assert!(lines.iter().map(|line| line.frame.unwrap()).eq((0..200).step_by(10)));
    assert!(lines.iter().all(|line| line.image == "-" && line.dropped.is_none()));
}

#[cfg(unix)]
#[test]
fn a_named_pipe_is_read_once() {
    let folder = workspace();
    let pipe = folder.path().join("in.y4m");
    assert!(Command::new("mkfifo").arg(&pipe).status().unwrap().success());
    std::thread::spawn(move || std::fs::write(pipe, [header(1), frames(9)].concat()));
    assert_eq!(parsed(&run(folder.path(), "detect in.y4m -m m.dpm --format jsonl").1).len(), 9);
}

#[test]
fn a_broken_stream_keeps_its_results_and_its_password() {
    let address = serve(|mut client| {
        BufReader::new(&client).lines().map_while(Result::ok).find(String::is_empty);
        client.write_all(
            &[b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\nfffff\r\n".into(), header(5), frames(30)].concat(),
        )
    });
    let arguments =
        format!("detect http://me:secret@{address}/a?key=secret -m m.dpm --format jsonl --drop-frames never");
    let (status, out, errors) = run(workspace().path(), &arguments);
    assert!(status == 1 && errors.contains("the stream broke after 30 frames"), "{errors}");
    assert!(parsed(&out).len() == 30 && !format!("{out}{errors}").contains("secret"));
}

#[cfg(unix)]
#[test]
fn results_come_while_a_stream_is_open_and_ctrl_c_finishes_the_outputs() {
    let address = serve(|mut client| {
        client.write_all(&[header(5), frames(30)].concat())?;
        std::io::copy(&mut client, &mut std::io::sink()).map(drop)
    });
    let folder = workspace();
    let mut child =
        command(folder.path(), &format!("detect tcp://{address} -m m.dpm --format jsonl --draw out --export voc set"));
    let mut child = child.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(child.stdout.take().unwrap()).lines().map(Result::unwrap);
    let searched = 1 + lines.position(|line| parsed(&line)[0].frame == Some(29)).unwrap();
    assert!(Command::new("sh").args(["-c", &format!("kill -INT {}", child.id())]).status().unwrap().success());
    let end = child.wait_with_output().unwrap();
    let (notes, count) =
        (String::from_utf8(end.stderr).unwrap(), |name| folder.path().join(name).read_dir().unwrap().count());
    assert!(end.status.success() && notes.contains(&format!("and {} dropped", 30 - searched)), "{notes}");
    assert_eq!([count("set/Annotations"), count("out")], [searched, 1]);
}

#[test]
fn names_tell_cameras_and_streams_from_files() {
    assert!(matches!(VideoSource::named("2"), Some(VideoSource::Camera(_))));
    assert_eq!(VideoSource::named("/dev/video1"), Some(VideoSource::Camera("/dev/video1".into())));
    assert_eq!(VideoSource::named("rtsp://me:p@ss@camera/a").unwrap().name().to_str(), Some("rtsp://camera/a"));
    assert_eq!(VideoSource::named("concat:a|b.mp4"), Some(VideoSource::File("concat:a|b.mp4".into())));
    assert_eq!(VideoSource::named("2.jpg"), None);
}
