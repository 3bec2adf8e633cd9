//! The JSON layer accepts what `JSON.parse` accepts, and nothing more.

use crate::json::{Json, List, MAX_VALUES, NotJson, fields_of, parse, shape};

shape! {
    pub struct Outer<'a> { kind = "type": Json<'a>, inner: Option<Inner<'a>>, list: List<'a, Option<Inner<'a>>> }
    pub struct Inner<'a> { value: Json<'a> }
}

/// The value in every position that the two readings treat differently.
fn placements(value: &str) -> [String; 7] {
    [
        value.to_owned(),
        format!(r#"{{"type":{value}}}"#),
        format!(r#"{{"ignored":{value}}}"#),
        format!(r#"{{"inner":{value}}}"#),
        format!(r#"{{"inner":{{"value":{value}}}}}"#),
        format!(r#"{{"list":{value}}}"#),
        format!(r#"{{"list":[1,{value}]}}"#),
    ]
}

#[test]
fn unusual_json_is_accepted_in_every_position() {
    let deep = "[".repeat(100_000) + &"]".repeat(100_000);
    let deep_objects = r#"{"inner":"#.repeat(10_000) + "0" + &"}".repeat(10_000);
    let values =
        [r#""\ud83d""#, r#"{"\udc00":1}"#, "1e400", "-0", "true", "null", "[]", " {\t}\r", "\"\u{7f}\u{2028}\""];
    for value in values.into_iter().chain([&*deep, &*deep_objects]) {
        for text in placements(value) {
            assert!(parse::<Option<Outer>>(&text).is_ok(), "{text:.80}");
        }
    }
}

#[test]
fn what_is_not_json_is_refused_in_every_position() {
    let values = [
        "",
        "01",
        "1.",
        ".5",
        "+1",
        "-",
        "1e",
        "NaN",
        "tru",
        "[1,]",
        "[,1]",
        "[1}",
        "{,}",
        "{1:2}",
        "{\"a\"}",
        "'a'",
        "{\"a\":1,}",
        "{\"value\":1,}",
        "\"\t\"",
        "{\"\t\":1}",
        r#""\x""#,
        r#""\u12g4""#,
        r#""\u+123""#,
        "\u{feff}1",
        "\u{a0}1",
        "\u{c}1",
        "1 1",
        "\"a",
    ];
    for text in values.into_iter().flat_map(placements) {
        assert_eq!(parse::<Option<Outer>>(&text).err(), Some(NotJson), "{text}");
    }
}

#[test]
fn the_last_duplicate_key_wins_however_it_is_spelled() {
    let outer: Outer =
        fields_of(r#"{"type":"a","inner":{"value":1},"list":[],"t\u0079pe":"\u0062","inner":7,"list":{}}"#);
    assert!(outer.kind.is("b") && outer.inner.is_none() && !outer.list.is_array());
    let outer: Outer = fields_of(r#"{"inner":{"value":1},"inner":{}}"#);
    assert!(outer.inner.is_some_and(|inner| inner.value.is_absent()));
}

#[test]
fn values_decode_as_in_javascript() {
    let value = |text| parse::<Json>(text).unwrap();
    assert_eq!(
        value(r#""\ud83d\n\ud83c\udf89\udf89\ud83d\ud83c\udf89 한\ud83d""#).text().unwrap(),
        "\u{fffd}\n🎉\u{fffd}\u{fffd}🎉 한\u{fffd}"
    );
    assert_eq!(value("1e400").number(), Some(f64::INFINITY));
    assert_eq!(["1.0", "1e3", "-0"].map(|text| value(text).count()), [Some(1), Some(1000), Some(0)]);
    assert_eq!(["1.5", "-1", "\"1\"", "9007199254740992"].map(|text| value(text).count()), [None; 4]);
}

#[test]
fn a_long_array_is_read_in_full() {
    let text = format!(r#"{{"list":[{}null]}}"#, r#"{"value":2},"#.repeat(5000));
    let mut sum = 0;
    fields_of::<Outer>(&text)
        .list
        .for_each(|inner| sum += inner.as_ref().map_or(1, |inner| inner.value.count().unwrap()));
    assert_eq!(sum, 10_001);
}

#[test]
fn width_counts_values_at_every_depth_and_none_inside_strings() {
    let is_too_wide = |text: String| parse::<Json>(&text).unwrap().is_too_wide();
    assert!(!is_too_wide(format!("[{}0]", "0,".repeat(MAX_VALUES - 2))));
    assert!(is_too_wide(format!("[{}0]", "0,".repeat(MAX_VALUES - 1))));
    assert!(is_too_wide("[".repeat(MAX_VALUES) + &"]".repeat(MAX_VALUES)));
    assert!(!is_too_wide(format!(r#"["\"{}"]"#, ",[{".repeat(MAX_VALUES))));
}
