/// nginx's module for publish and subscribe. It has no MQTT, so likes are posted to it and no broker is counted.
struct Nchan: Peer {
    let isEventStream: Bool
    let isRival = true

    var name: String { isEventStream ? "nchan-events" : "nchan" }
    var handshake: Handshake { Handshake(path: "/listen", isEventStream: isEventStream, steps: []) }

    func start(on stage: Stage) throws -> Ports {
        let port = try stage.startNginx(loading: "ngx_nchan_module") { port in
            """
            keepalive_requests 1000000;
            server {
                listen 127.0.0.1:\(port) backlog=4096;
                nchan_channel_id likes;
                location /listen { nchan_subscriber; nchan_subscriber_first_message newest; }
                location /\(Like.topic) { nchan_publisher; nchan_message_buffer_length 1000; }
            }
            """
        }
        return Ports(broker: port, subscribers: port, takesPosts: true)
    }
}
