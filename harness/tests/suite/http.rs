//! The `http` group: planted faults in framing, and in where files, cookies and passwords go.

use std::fs;

use crate::common::{Scratch, ask, case_of, found_after, release};

/// A module, a text in it and what replaces that, an input, and words of the finding's title.
pub type Fault = (&'static str, (&'static str, &'static str), &'static str, &'static str);

#[test]
fn a_cookies_attribute_counts_after_any_number_of_others() {
    let (scratch, python) = (Scratch::new(), release("3.13.16"));
    let cookie = format!("a=b{};Secure", ";c".repeat(2000));
    scratch.write("input", case_of("cookiejar", "set_cookie", cookie).encode());
    let run = scratch.stdfuzz(&format!("replay input --json --python {python}"));
    assert!(run.findings().iter().all(|it| it["oracle"] != "differential"), "{run:?}");
}

/// Plants them all at once. Without them, no title has those words.
pub fn assert_each_is_found(target: &str, faults: &[Fault]) {
    let (scratch, python) = (Scratch::new(), release("3.13.16"));
    let library = ask(&python, "import os; print(os.path.dirname(os.__file__))");
    for (at, (module, (old, new), input, _)) in faults.iter().enumerate() {
        let (stock, patched) = (format!("{library}/{module}.py"), format!("lib/{module}.py"));
        let source = fs::read_to_string(scratch.path(&patched)).or(fs::read_to_string(stock));
        let source = source.unwrap();
        assert!(source.contains(old), "{module} does not hold {old}");
        scratch.write(&patched, source.replace(old, new));
        scratch.write(&format!("in/{at}"), input);
    }
    for (overlay, is_planted) in [("", false), (" --stdlib lib", true)] {
        let replay = format!("replay in --json --target {target} --python {python}{overlay}");
        let findings = scratch.stdfuzz(&replay).findings();
        let titles: Vec<_> = findings.iter().map(|it| it["title"].as_str().unwrap()).collect();
        for (.., words) in faults {
            assert_eq!(
                titles.iter().any(|it| it.contains(words)),
                is_planted,
                "{words}: {titles:#?}"
            );
        }
    }
}

pub fn fixtures() -> Vec<(&'static str, Vec<u8>)> {
    let request = |text: &str| case_of("http-server", "request", text).encode();
    let cookie = |text: &str| case_of("cookiejar", "set_cookie", text).encode();
    let location = |text: &str| case_of("urllib-request", "redirect", text).encode();
    vec![
        ("http-request-line", request("GET  / HTTP/1.1\r\n\r\n")),
        ("http-empty-first-line", request("\r\nGET / HTTP/1.1\r\n\r\n")),
        ("http-header-limits", request(&format!("GET / HTTP/1.1\n{}\n", "a: b\n".repeat(101)))),
        ("http-leading-slashes", request("GET //a HTTP/1.1\r\n\r\n")),
        ("cookiejar-first-attribute", cookie("a=b; Path=/c; Path=/d")),
        ("cookiejar-no-value", cookie("a")),
        ("cookiejar-bad-attribute", cookie("a=b; Max-Age=c")),
        ("location-user", location("//a@b/")),
        ("location-same-scheme", location("https:a")),
        ("location-too-long", location(&"a".repeat(1 << 16))),
    ]
}

#[test]
fn faults_in_the_server_are_reported() {
    let server = "http/server";
    let faults: [Fault; _] = [
        (server, ("(os.curdir, os.pardir)", "(os.curdir,)"), "GET ../canary", "a file or a folder"),
        (
            server,
            ("'/' + self.path.lstrip('/')", "self.path"),
            "GET //a/..%2ffolder HTTP/1.0\n\n",
            "a redirect",
        ),
        (
            server,
            ("html.escape(displayname, quote=False)", "displayname"),
            "<a>",
            "from the file name",
        ),
        (
            server,
            ("conntype.lower() == 'close'", "False"),
            "GET / HTTP/1.1\nConnection: close\n\n",
            "closes",
        ),
    ];
    assert_each_is_found("http-server", &faults);
}

#[test]
fn a_path_that_leaves_the_root_is_reported_though_no_file_is_there() {
    let fault = ("os.path.join(path, word)", "os.path.join(path, urllib.parse.unquote(word))");
    let finding = found_after("http.server", fault, &case_of("http-server", "get", "/%252fa"));
    assert_eq!(finding["oracle"], "boundary");
}

#[test]
fn each_kind_of_entry_is_listed_and_each_port_beside_a_cookies_own_is_visited() {
    for suffix in ["/", "@"] {
        let old = format!("displayname = name + \"{suffix}\"");
        let raw = format!("r.append(name); {old}");
        // The longest name that a file can have.
        let name = format!("<a>{}", "é".repeat(126));
        found_after("http.server", (&old, &raw), &case_of("http-server", "file_name", name));
    }
    let title = "html.escape(displaypath, quote=False)";
    let raw = format!("displaypath if displaypath == self.path else {title}");
    found_after("http.server", (title, &raw), &case_of("http-server", "file_name", "<a>"));
    let visits = "http://a.invalid:8080\nSet-Cookie: a=b; Port=8080";
    for test in ["p.startswith(req_port)", "p.endswith(req_port)", "req_port.startswith(p)"] {
        let fault = (
            "if p == req_port:\n                    break\n            else:\n                _debug(\"   request port %s does",
            &*format!(
                "if {test}:\n                    break\n            else:\n                _debug(\"   request port %s does"
            ),
        );
        found_after("http.cookiejar", fault, &case_of("cookiejar", "visits", visits));
    }
}

#[test]
fn a_peek_past_a_chunk_a_kept_connection_and_an_unquoted_comment_are_reported() {
    let reply = "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n1\r\na\r\n0\r\n\r\n";
    let mut case = case_of("http-client", "use_body", reply);
    case.script = Some(vec![("peek_rest".into(), 1)]);
    found_after("http.client", ("peek(chunk_left)[:chunk_left]", "peek(chunk_left)"), &case);

    let fault = ("if conn and \"close\" in conn.lower():", "if conn == \"close\":");
    let reply = "HTTP/1.1 200 OK\r\nConnection: TE, close\r\nContent-Length: 0\r\n\r\n";
    found_after("http.client", fault, &case_of("http-client", "response", reply));

    let mut case = case_of("cookies", "cookie_attribute", "a; Domain=b");
    case.call = case.call.with("attribute", "comment");
    let finding = found_after("http.cookies", ("[key], _quote(value))", "[key], value)"), &case);
    assert_eq!(finding["is_local"], true);
}

#[test]
fn a_line_that_is_read_without_a_bound_is_grave() {
    let check = "\n        if len(line) > _MAXLINE:\n            raise LineTooLong(\"chunk size\")";
    let fault = (&*format!("readline(_MAXLINE + 1){check}"), &*format!("readline(){check}"));
    let reply = "HTTP/1.1 200 OK\nTransfer-Encoding: chunked\n\na";
    let finding =
        found_after("http.client", fault, &case_of("http-client", "endless_reply", reply));
    assert_eq!(finding["class"], "security-candidate");
}

#[test]
fn a_password_or_a_redirect_that_strays_is_reported() {
    let request = "urllib/request";
    let challenge = "HTTP/1.1 302 Found\nLocation: //other.invalid/private/a\n\n\
        HTTP/1.1 401 No\nWWW-Authenticate: Basic realm=\"a\"\n\n";
    let faults: [Fault; _] = [
        (
            request,
            ("if base[0] != test[0]:", "if False:"),
            challenge,
            "a password, to another host",
        ),
        (
            request,
            ("'ftp', ''", "'ftp', 'file', ''"),
            "HTTP/1.1 302 Found\nURI: file:a\n\n",
            "another scheme",
        ),
    ];
    assert_each_is_found("urllib-request", &faults);
}

#[test]
fn a_wrong_reply_for_a_data_url_or_from_an_rpc_server_is_reported() {
    let fault = ("(mediatype, len(data))", "(mediatype, len(data.strip()))");
    found_after("urllib.request", fault, &case_of("urllib-request", "data_url", ",%20"));
    let fault = ("response = gzip_encode(response)", "self.wfile.write(b'HTTP/')");
    let request = "POST / HTTP/1.1\nAccept-Encoding: gzip\nContent-Length: 0\n\n";
    let finding = found_after("xmlrpc.server", fault, &case_of("http-server", "rpc", request));
    assert_eq!(finding["oracle"], "validation");
}

#[test]
fn faults_in_chunked_bodies_are_reported() {
    let reply = "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n0\r\na: b\r\n\r\n";
    let faults: [Fault; _] = [
        ("http/client", ("self._read_and_discard_trailer()", "pass"), reply, "at unread"),
        ("http/client", (r"self.send(b'0\r\n\r\n')", "pass"), "a", "a chunk has no valid size"),
    ];
    assert_each_is_found("http-client", &faults);
}

#[test]
fn a_cookie_that_goes_to_another_host_has_a_reproducer() {
    let (scratch, python) = (Scratch::new(), release("3.13.16"));
    scratch.patch(&python, "http.cookiejar", ("dotdomain = \".\" + domain", "dotdomain = domain"));
    let visits = "http://a.invalid\nSet-Cookie: a=b\nhttp://ba.invalid";
    scratch.write("input", case_of("cookiejar", "visits", visits).encode());
    let run = scratch.stdfuzz(&format!("minimize input --json --stdlib lib --python {python}"));
    let finding = run.finding("a cookie, to another host");
    let script = scratch.path(finding["path"].as_str().unwrap()).join("repro.py");
    let script = fs::read_to_string(script).unwrap();
    assert!(script.lines().count() <= 40 && script.contains("visit(jar, \"http"), "{script}");
    // Outside the jail, a package does not fall back on the stock one.
    let package = python.replace("bin/python3", "lib/python3.13/http");
    for name in ["__init__.py", "client.py"] {
        fs::copy(format!("{package}/{name}"), scratch.path(&format!("lib/http/{name}"))).unwrap();
    }
    scratch.reproduce(&python, &finding, Some("lib")).exits(1);
    scratch.reproduce(&python, &finding, None).exits(0);
}
