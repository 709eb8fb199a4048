//! What a fault says of its place, and what kernels print.

use std::process::Command;

use windrow::prelude::*;
use windrow::{Error, ErrorKind, Fault};

use crate::common::{queue, run};

/// Asserts the item and the indexed name, and that the line of this file ends in `// {mark}`.
#[track_caller]
fn assert_site(error: &Error, mark: &str, item: &[usize], indexed: Option<&str>) {
    let site = error.fault_site().unwrap_or_else(|| panic!("{error}"));
    let (file, line) = site.source().unwrap_or_else(|| panic!("{mark}: {error}"));
    let text = include_str!("debugging.rs").lines().nth(line as usize - 1).unwrap_or_default();
    assert!(file == file!() && text.ends_with(&format!("// {mark}")), "{mark}: {error}");
    assert_eq!((site.item().unwrap_or_default(), site.indexed()), (item, indexed), "{mark}: {error}");
}

#[device]
fn fetch(table: View<u32>, at: usize) -> u32 {
    table[at] // function
}

#[test]
fn a_fault_names_its_line_its_item_and_what_it_indexed() {
    let (queue, x) = (queue(), Buffer::from_iter(1..=12_u32));
    let cases = [
        ("buffer", Some("x")),
        ("function", Some("table")),
        ("array", Some("pair")),
        ("slice", Some("x")),
        ("divisor", None),
        ("update", None),
        ("assertion", None),
        ("unwrap", None),
        ("first clamp", None),
        ("second clamp", None),
        ("swap", None),
        ("step", None),
        ("bin", Some("counts")),
        ("own", Some("short")),
    ];
    for (case, (mark, indexed)) in cases.into_iter().enumerate() {
        let (y, short, zero) = (Buffer::<u32>::zeros(5000), Buffer::<u32>::zeros(4321), 0_u32);
        let bins = Buffer::<u64>::zeros(4);
        let failed = run(&queue, |mut h| {
            let (x, y, short) = (h.read(&x), h.write(&y), h.write(&short));
            h.parallel_for(
                100..5000,
                count().into_bins(&bins),
                kernel!(|i, counts| {
                    let mut pair = [zero, 1];
                    match if i == 4321 { case } else { usize::MAX } {
                        0 => y[i] = x[i], // buffer
                        1 => y[i] = fetch(x, i),
                        2 => y[i] = pair[i],                              // array
                        3 => y[i] = x[2..i].len() as u32,                 // slice
                        4 => y[i] = 7 / zero,                             // divisor
                        5 => y[i] %= zero,                                // update
                        6 => assert!(zero > 0),                           // assertion
                        7 => y[i] = zero.checked_sub(1).unwrap(),         // unwrap
                        8 => y[i] = x[0].clamp(1, zero),                  // first clamp
                        9 => y[i] = x[0].clamp(2, zero),                  // second clamp
                        10 => pair.swap(0, i),                            // swap
                        11 => y[i] = (0..9).step_by(zero as usize).sum(), // step
                        12 => counts[i].combine(true),                    // bin
                        13 => short[i] = 1,                               // own
                        _ => {}
                    }
                }),
            )
        });
        assert_site(&failed.unwrap_err(), mark, &[4321], indexed);
    }
}

#[test]
fn the_fastest_forms_name_the_item_too() {
    let (rows, columns) = (300, 700);
    let mut at = vec![0_u32; rows * columns];
    at[211 * columns + 345] = 99;
    let (at, x) = (Buffer::from_vec(at).reshape([rows, columns]).unwrap(), Buffer::<f32>::zeros(64));
    let y = Buffer::<f32, 2>::zeros([rows, columns]);
    let failed = run(&queue(), |mut h| {
        let (at, x, y) = (h.read(&at), h.read(&x), h.write(&y));
        h.parallel_for(
            y.shape(),
            (),
            kernel!(|i| {
                let mut total = 0.0;
                for k in 0..x.len() {
                    total += x[k] * x[at[i] as usize]; // gather
                }
                y[i] = total;
            }),
        )
    });
    let error = failed.unwrap_err();
    assert_site(&error, "gather", &[211, 345], Some("x"));
    let expected = ", in work-item [211, 345], indexing `x`)";
    for text in [format!("{error:#}"), format!("{error:?}")] {
        assert!(text.contains("index 99 is out of bounds for length 64 (at ") && text.ends_with(expected), "{text}");
    }
}

#[test]
fn a_phase_names_its_item_and_a_single_task_none() {
    let failed = run(&queue(), |h| {
        h.parallel_for(
            NdRange::new(96, 48),
            (),
            group_kernel!(|g| {
                let ids = g.each(|i| i);
                g.each(|i| ids[if i == 70 { i } else { 0 }]); // phase
            }),
        )
    });
    assert_site(&failed.unwrap_err(), "phase", &[70], Some("ids"));
    let failed = run(&queue(), |h| h.single_task(kernel!(|| unreachable!()))); // single
    assert_site(&failed.unwrap_err(), "single", &[], None);
}

#[derive(Clone, Copy, Debug, Element)]
enum Shape {
    Dot,
    Disc { radius: f32 },
}

#[test]
fn an_assertion_shows_its_values() {
    let failed = run(&queue(), |h| {
        h.parallel_for(
            1000,
            (),
            kernel!(|i| {
                let shape = if i == 777 { Shape::Disc { radius: -0.5 } } else { Shape::Dot };
                assert!(matches!(shape, Shape::Dot), "{{{shape:?}}} at {:#x}", i + 1);
            }),
        )
    });
    let error = failed.unwrap_err();
    assert!(error.to_string().ends_with("assertion failed: {Disc { radius: -0.5 }} at 0x30a"), "{error}");
    assert!(matches!(error.fault(), Some(Fault::Assertion(_))));
}

#[test]
fn a_text_that_shows_too_much_is_refused() {
    let refused = run(&queue(), |h| h.single_task(kernel!(|| println!("{:?}", [1.0_f64; 25]))));
    let error = refused.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Unsupported);
    assert!(error.to_string().contains("200 bytes"), "{error}");
}

/// The lines that start with `>` on the two streams, and the notices, of a process that runs only `print`.
fn printed(test: &str, print: impl FnOnce()) -> Option<[Vec<String>; 2]> {
    if std::env::var_os("WINDROW_TEST_CASE").is_some() {
        // The harness has left its line open.
        println!();
        print();
        return None;
    }
    let mut command = Command::new(std::env::current_exe().unwrap());
    command.args(["--exact", &format!("debugging::{test}"), "--nocapture"]).env("WINDROW_TEST_CASE", "print");
    let output = command.output().unwrap();
    assert!(output.status.success(), "{output:?}");
    Some([output.stdout, output.stderr].map(|bytes| {
        let text = String::from_utf8(bytes).unwrap();
        text.lines().filter(|line| line.starts_with('>') || line.starts_with("windrow:")).map(str::to_owned).collect()
    }))
}

fn sorted(mut lines: Vec<String>) -> Vec<String> {
    lines.sort();
    lines
}

const UNIT: &str = "mm";

#[device]
fn report(label: u8, values: &[f32; 2]) {
    eprintln!(">{label} {values:.1?} {UNIT}");
}

#[test]
fn kernels_print_as_rust_formats() {
    let x = [1.5_f64, -0.1, 1e300];
    let Some([out, errors]) = printed("kernels_print_as_rust_formats", || {
        let (x, width) = (Buffer::from_vec(x.to_vec()), 9_usize);
        let ran = run(&queue(), |mut h| {
            let x = h.read(&x);
            h.parallel_for(
                x.len(),
                (),
                kernel!(|i| {
                    println!(
                        ">{i} {:+e} {half:>width$} {} {:?} {{}}",
                        x[i],
                        "text",
                        (i > 0).then_some(2_u8),
                        half = i as f32 / 2.0
                    );
                    // The same for all items, and still once for each.
                    report(7, &[0.25, 2.0]);
                }),
            )
        });
        ran.unwrap();
    }) else {
        return;
    };
    let line = |i: usize| format!(">{i} {:+e} {:>9} text {:?} {{}}", x[i], i as f32 / 2.0, (i > 0).then_some(2));
    assert_eq!(sorted(out), [line(0), line(1), line(2)]);
    assert_eq!(errors, [">7 [0.2, 2.0] mm"; 3]);
}

#[test]
fn a_group_prints_once_between_phases_and_prints_outlive_a_fault() {
    let Some([out, errors]) = printed("a_group_prints_once_between_phases_and_prints_outlive_a_fault", || {
        let ran = run(&queue(), |h| {
            h.parallel_for(
                NdRange::new(80, 40),
                (),
                group_kernel!(|g| {
                    println!(">before {g}");
                    g.each(|i| {
                        if i % 40 == 39 {
                            println!(">item {i}")
                        }
                    });
                    report(g as u8, &[0.0; 2]);
                }),
            )
        });
        ran.unwrap();
        let failed = run(&queue(), |h| {
            h.single_task(kernel!(|| {
                print!(">last ");
                println!("words");
                panic!();
            }))
        });
        failed.unwrap_err();
    }) else {
        return;
    };
    assert_eq!(sorted(out), [">before 0", ">before 1", ">item 39", ">item 79", ">last words"]);
    assert_eq!(sorted(errors), [">0 [0.0, 0.0] mm", ">1 [0.0, 0.0] mm"]);
}

#[test]
fn each_launch_prints_up_to_its_limit_and_says_when_that_is_passed() {
    let Some([out, errors]) = printed("each_launch_prints_up_to_its_limit_and_says_when_that_is_passed", || {
        for items in [1024, 1 << 20] {
            run(&queue(), |h| h.parallel_for(items, (), kernel!(|i| println!(">{i}")))).unwrap();
        }
    }) else {
        return;
    };
    assert_eq!(out.len(), 2 * 1024);
    assert!(matches!(&errors[..], [notice] if notice.contains("more than 1024 times")), "{errors:?}");
}

#[test]
fn stages_that_could_be_fused_and_items_that_could_share_a_loop_print_each_line() {
    let Some([out, _]) =
        printed("stages_that_could_be_fused_and_items_that_could_share_a_loop_print_each_line", || {
            let [x, y] = [(); 2].map(|()| Buffer::<f32, 2>::zeros([1024, 1024]));
            let sums = Buffer::<f32>::zeros(1024);
            let ran = run(&queue(), |h| {
                let mut group = h.multi_kernel();
                let (x, first) = (group.read(&x), group.write(&y));
                group.parallel_for(
                    x.shape(),
                    sum::<f32>().along(1, &sums),
                    kernel!(|i, total| {
                        total += x[i];
                        if i.linear() == 5000 {
                            println!(">fused")
                        }
                    }),
                )?;
                group.parallel_for(x.shape(), (), kernel!(|i| first[i] = x[i]))?;
                let y = group.write(&y);
                group.parallel_for(
                    x.shape(),
                    (),
                    kernel!(|i @ [r, c]| {
                        for k in 0..16 {
                            y[i] += x[[r, k]] * x[[k, c]];
                        }
                        if c > 0 || r >= 100 {
                            return;
                        }
                        println!(">shared");
                    }),
                )?;
                group.finish(())
            });
            ran.unwrap();
        })
    else {
        return;
    };
    assert_eq!(out, [&[">fused"][..], &[">shared"; 100]].concat());
}
