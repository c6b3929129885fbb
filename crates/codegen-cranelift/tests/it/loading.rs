//! Targets, images, listings and the memory that holds code.

use carray_jit_codegen_cranelift::{Code, Error, Generator, Image};
use carray_jit_ir::{Binary, Op, Program, Routine, Scalar};

use crate::backends::{self, at};

fn program(op: Binary, is_wide: bool) -> Program {
    let (mut b, [environment, _, stop]) = backends::task("line\nbreak");
    let result = b.with_int(op, stop, 7);
    b.write(result, at(0), &[environment]);
    b.push(Op::Poll, &[], &[]);
    Program { routines: vec![Routine { function: b.finish(&[]), is_task: true, is_wide }], ..Program::default() }
}

fn image() -> Image {
    Generator::host().unwrap().compile(&program(Binary::Mul, false), |_| None).unwrap()
}

#[test]
fn an_image_is_the_same_each_time_and_runs_at_any_address_on_any_thread() {
    assert_eq!(image(), image());
    let copies = [(); 3].map(|()| Code::load(&image()).unwrap());
    std::thread::scope(|scope| {
        for code in &copies {
            scope.spawn(move || {
                let (mut context, mut result) = (backends::context(usize::MAX), [0]);
                assert_eq!(backends::run_in(&mut context, code, &mut result, 6), 0);
                assert_eq!((result, context.worker), ([42], 1));
            });
        }
    });
}

#[test]
#[cfg(target_os = "linux")]
fn code_cannot_be_written() {
    let code = Code::load(&image()).unwrap();
    let maps = std::fs::read_to_string("/proc/self/maps").unwrap();
    let holds_code = |line: &&str| {
        let bounds: Vec<_> =
            line.split(['-', ' ']).take(2).map(|hex| usize::from_str_radix(hex, 16).unwrap()).collect();
        (bounds[0]..bounds[1]).contains(&code.extent(0).start)
    };
    assert_eq!(maps.lines().find(holds_code).unwrap().split(' ').nth(1), Some("r-xp"));
}

#[test]
fn an_image_that_lacks_its_routines_is_refused() {
    let mut image = image();
    image.bytes.truncate(3);
    assert_eq!(Code::load(&image).unwrap_err(), Error::Compile("a routine lies outside its image".into()));
}

#[test]
fn other_machines_are_refused_by_name() {
    for triple in ["riscv64gc-unknown-linux-gnu", "x86_64-pc-windows-msvc", "i686-unknown-linux-gnu", "nonsense"] {
        let message = Generator::named(triple).err().unwrap().to_string();
        assert!(message.contains("x86_64 (with SSE4.2) or aarch64") && message.ends_with(triple), "{message}");
    }
}

#[test]
fn features_tell_machines_apart() {
    let features = |triple| Generator::named(triple).unwrap().features().to_owned();
    assert!(features("x86_64-unknown-linux-gnu").contains("has_sse42"));
    assert_ne!(features("aarch64-unknown-linux-gnu"), features("aarch64-apple-darwin"));
}

#[test]
fn what_cannot_be_compiled_is_an_error_and_spoils_nothing() {
    let generator = Generator::host().unwrap();
    let error = generator.compile(&program(Binary::FloorDiv, false), |_| None).unwrap_err();
    assert!(error.to_string().contains("FloorDiv"), "{error}");
    assert_eq!(generator.compile(&program(Binary::Mul, true), |_| None), Err(Error::Declined(0)));
    assert!(!image().bytes.is_empty());
}

#[test]
fn the_wide_generator_declines_calls() {
    let Some(wide) = carray_jit_codegen_wide::Generator::host() else { return };
    let (mut b, [_, _, stop]) = backends::task("calls");
    b.call(carray_jit_ir::Callee::Routine(0), &[stop], &[Scalar::I64]);
    let routine = Routine { function: b.finish(&[]), is_task: true, is_wide: true };
    assert!(wide.compile(&routine).unwrap_err().to_string().contains("Call"));
}

#[test]
fn listings_show_the_code_and_keep_a_name_on_one_line() {
    let (generator, program) = (Generator::named("x86_64-apple-darwin").unwrap(), program(Binary::Mul, false));
    for listing in [generator.clif(&program).unwrap(), generator.assembly(&program).unwrap()] {
        assert!(listing.starts_with("; routine 0: \"line\\nbreak\"\n") && listing.contains("imul"), "{listing}");
    }
}
