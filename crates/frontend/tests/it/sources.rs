use carray_jit_frontend::{CodeLocation, Definition, Source};

use crate::host::{compile, counting_up};

fn locate(bytes: &[u8], line: i32, first_column: u32, last_column: u32) -> Option<Definition> {
    let location = CodeLocation { first_line: line, first_column, last_line: line, last_column };
    Definition::locate(&Source::new("test.rb", bytes), location).ok()
}

#[test]
fn a_block_is_found_by_its_bytes() {
    let text = "é = a { 1 } + b { 2 }\r\nf = ->(x) { x }\r\n".as_bytes();
    assert_eq!(locate(text, 1, 17, 22).unwrap().text(), b"{ 2 }");
    assert_eq!(locate(text, 2, 6, 15).unwrap().text(), b"->(x) { x }");
    assert!(locate(text, 1, 16, 21).is_none());
}

#[test]
fn columns_may_or_may_not_count_a_bom() {
    for start in [2, 5] {
        assert_eq!(locate(b"\xEF\xBB\xBFa { 1 }", 1, start, start + 5).unwrap().text(), b"{ 1 }");
    }
}

#[test]
fn a_method_knows_its_encoding_and_its_modules() {
    let method = locate(b"# -*- coding: euc-jp -*-\nmodule A; class B::C; def f = 1; end; end", 2, 22, 31).unwrap();
    assert_eq!((method.encoding(), method.nesting()), (Some("euc-jp"), &["A".into(), "B::C".into()][..]));
}

#[test]
fn text_has_to_be_one_block() {
    for text in ["", "{ |i| ", "out[0] = 1", "{ 1 }; { 2 }", "each { |i| out[i] = 1 }"] {
        assert!(compile(&counting_up(), text).is_err(), "{text}");
    }
    for text in ["\n{ |i| out[i] = 1 }", "->(i) { out[i] = 1 }", "lambda do |i| out[i] = 1 end", "{ out[it] = 1 }"] {
        assert!(compile(&counting_up(), text).is_ok(), "{text}");
    }
}
