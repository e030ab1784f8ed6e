//! Clients that are slow to read.

use super::server::Server;
use crate::support::server::Redis;
use crate::support::wait_until;
use std::io::{ErrorKind, Read, Write};
use std::net::TcpStream;
use std::time::{Duration, Instant};

const LIMIT: Duration = Duration::from_secs(30);
const PATH: &str = "/page/style.css";
/// Half of it is more than the kernel's buffers hold.
const BYTES: usize = 64 << 20;

fn ask_many_times(server: &Server, count: usize) -> TcpStream {
    let request = |connection| format!("GET {PATH} HTTP/1.1\r\nHost: x\r\nConnection: {connection}\r\n\r\n");
    let mut client = TcpStream::connect(&server.address).unwrap();
    client.set_write_timeout(Some(LIMIT)).unwrap();
    client.set_read_timeout(Some(LIMIT)).unwrap();
    client.write_all((request("keep-alive").repeat(count - 1) + &request("close")).as_bytes()).unwrap();
    client
}

#[test]
fn a_client_that_stops_reading_is_dropped_and_one_that_pauses_is_not() {
    let redis = Redis::start();
    let server = Server::start(&redis);
    let (count, began) = (BYTES / server.open(PATH).body.len(), Instant::now());
    let (stalled, mut pausing) = (ask_many_times(&server, count), ask_many_times(&server, count));
    let pauses = std::thread::spawn(move || {
        let mut answers = vec![0; BYTES / 2];
        std::thread::sleep(LIMIT * 3 / 5);
        pausing.read_exact(&mut answers).unwrap();
        std::thread::sleep(LIMIT * 3 / 5);
        pausing.read_to_end(&mut answers).unwrap();
        memchr::memmem::find_iter(&answers, "HTTP/1.1 200 OK").count()
    });
    let is_reset = || stalled.take_error().unwrap().is_some_and(|error| error.kind() == ErrorKind::ConnectionReset);
    wait_until("the stalled client is dropped", is_reset);
    assert!(began.elapsed() >= LIMIT);
    assert_eq!(pauses.join().unwrap(), count);
}
