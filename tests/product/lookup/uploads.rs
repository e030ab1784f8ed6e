//! The preview of an upload, which must read it as the lookup does.

use super::{HEADERS, filled};
use crate::http::server::Server;
use crate::support::with_each_line_end;
use serde_json::{Value, json};

/// With LF and with CRLF, which must come to the same.
fn previewed(server: &Server, query: &str, text: &str) -> Value {
    let preview = |text| server.post(&format!("lookup/preview?{query}"), &String::from_utf8(text).unwrap()).json();
    let mut previews = Vec::from_iter(with_each_line_end(text.as_bytes()).map(preview));
    assert_eq!(previews[0], previews[1]);
    previews.remove(0)
}

fn fields(objects: &Value, names: &[&str]) -> Value {
    let pick = |object: &Value| Value::from_iter(names.iter().map(|&name| object[name].clone()));
    objects.as_array().unwrap().iter().map(pick).collect()
}

#[test]
fn a_preview_asks_nothing_and_shows_what_the_lookup_then_reads() {
    let redis = filled();
    let server = Server::start(&redis);
    let table = "Title\r\n,Reporter IP,Offender IP,Time,\r\n7,10.0.0.9,10.0.0.1,2011-06-17 08:25\r\n8,,x,\r\n";
    let preview = |query: &str| previewed(&server, query, table);
    assert_eq!(
        [&preview("")["needs"], &preview("ip_column=3")["needs"]],
        [&json!(["ip_column"]), &json!(["input_zone"])]
    );
    server.upload("", table).fails(400, preview("")["problem"].as_str().unwrap());

    let query = "ip_column=3&input_zone=Europe/Oslo";
    let shown = preview(query);
    assert_eq!((&shown["chosen"]["time_column"], &shown["problem"]), (&json!(4), &Value::Null));
    assert!(server.audited().is_empty());
    let answered = server.upload(&format!("{query}&format=json"), table).json();
    let both = ["row_number", "time_utc", "error"];
    assert_eq!(fields(&shown["rows"], &both), fields(&answered, &both));
    let keys = Vec::from_iter(shown["columns"].as_array().unwrap().iter().flat_map(Value::as_str));
    assert_eq!(fields(&answered, &keys)[0], shown["rows"][0]["cells"]);
    assert_eq!(answered[0]["circuit"], "CN-1");
}

#[test]
fn a_question_keeps_the_port_of_its_own_address_and_no_other() {
    let redis = filled();
    let server = Server::start(&redis);
    for (header, cells, expected) in [
        ("ip", "10.0.0.1:4444", json!([4444, null])),
        ("ip,proto", "[2001:db8::1]:4444,17", json!([4444, "udp"])),
        ("ip", "2001:db8::4444", json!([null, null])),
        ("ip,port,protocol", "10.0.0.1,4444,TCP", json!([4444, "tcp"])),
        ("ip,port,protocol", "10.0.0.1,0,BitTorrent", json!([null, null])),
        ("ip,port", "10.0.0.1,4444.0", json!([4444, null])),
        ("ip,port", "10.0.0.1,4444/tcp", json!([4444, "tcp"])),
        ("ip,port", "10.0.0.1,UDP/4444", json!([4444, "udp"])),
        ("src_ip,dst_port,src_port", "10.0.0.1,22,4444", json!([4444, null])),
        ("IP address,Source port", "10.0.0.1,4444", json!([4444, null])),
        ("ip,dst_port", "10.0.0.1,22", json!([null, null])),
        ("Attacker IP,Port", "10.0.0.1,22", json!([null, null])),
        ("ip,port,src_port", "10.0.0.1,22,4444", json!([null, null])),
    ] {
        let shown = previewed(&server, "", &format!("time,{header}\n1308291900,{cells}\n"));
        assert!(shown["rows"][0]["ip"].is_string(), "{shown}");
        assert_eq!(fields(&shown["rows"], &["port", "protocol"])[0], expected, "{header}: {cells}");
    }
}

#[test]
fn free_text_offers_its_own_addresses_and_times_and_is_never_answered() {
    let redis = filled();
    let server = Server::start(&redis);
    let mail = format!(
        "{HEADERS}\nOur host (192.0.2.80) was attacked by 10.0.0[.]1 port 4444 on Fri, 17 Jun 2011 08:25:00\n+0200.\n\
        Version 1.2.3 saw [2001:db8::1]:443 at 2011-06-17 06:45, too.\n"
    );
    let found = previewed(&server, "", &mail)["found"].take();
    let addresses = json!([["192.0.2.80", null], ["10.0.0.1", 4444], ["2001:db8::1", 443]]);
    assert_eq!(fields(&found["addresses"], &["ip", "port"]), addresses);
    assert_eq!(fields(&found["times"], &["time_utc"]), json!([["2011-06-17T06:25:00Z"], [null]]));
    server.upload("", &mail).fails(400, "has no ACNS, ARF or X-ARF notice");
}
