import Gateway
import Text

/// The seeds that are too long for the table of targets.
enum Seeds {
    static let payloads = [
        "van12:52.3731,4.8922", "+52,37;004,89", "'🎉'", "online", #""{\"emoji\":\"🎉\"}""#,
        #"{"user":"a","lat":"52.3","lon":4.8,"accuracy":5,"alt":1,"speed":2,"heading":3,"time":1700000000,"ttl":60}"#,
        #"{"type":"Feature","geometry":{"type":"Point","coordinates":[4.8,52.3,1]},"properties":{"id":"a"}}"#,
        #"{"_type":"location","tst":1700000000,"lat":1,"lon":2,"vel":36,"cog":90,"acc":3}"#,
        #"{"online":true,"name":"A","info":{},"event_id":"e","time":"2026-01-01T00:00:00Z","via":"x","data":{"b":1}}"#,
    ]

    static let formats = [
        #"{"signal":"location","user":"a","lat":1,"lon":2}"#, #"["update","a:52.3,4.8"]"#,
        #"["reaction",{"user":"a","emoji":"🎉"}]"#, #"["presence",{"user":"a","online":true}]"#,
        #"{"event":"client-reaction","channel":"presence-chat","data":"{\"emoji\":\"🎉\"}","user_id":"a"}"#,
        #"{"event":"pusher_internal:member_added","data":{"user_id":1,"user_info":{"name":"A"}}}"#,
        #"{"event":"pusher_internal:subscription_succeeded","data":{"presence":{"ids":["a"],"hash":{"a":{}}}}}"#,
        #"{"name":"like","channels":["likes"],"data":"{\"uuid\":\"a\"}"}"#,
        #"{"id":"e","topic":"REACTION","message":"🎉","senderId":"a","senderName":"A","timestamp":1,"payload":{}}"#,
    ]

    static let fleets = [
        #"{"_type":"location","lat":52.3,"lon":4.8,"tst":1798187415,"acc":12,"alt":3,"vel":18,"cog":84,"tid":"a"}"#,
        #"{"_type":"lwt","tst":1798180000}"#, #"{"_type":"card","name":"A"}"#,
        #"{"state":"online"}"#, #"{"action":"single"}"#, "Offline", "true", "ready",
        #"{"Button2":{"Action":"DOUBLE"},"GPS":{"lat":52.3,"lon":4.8,"alt":3}}"#,
        #"{"src":"a","method":"NotifyEvent","params":{"events":[{"event":"single_push"}]}}"#,
        #"{"position":{"deviceId":1,"fixTime":"2026-12-25T08:30:15Z","latitude":1,"longitude":2,"speed":9.7}}"#,
        #"{"uplink_message":{"f_cnt":4,"decoded_payload":{"gps_1":{"latitude":1,"longitude":NaN}}}}"#,
        #"{"deviceInfo":{"devEui":"a"},"time":"2026-03-01T08:00:00Z","object":{"lat":1,"lng":2}}"#,
        #"{"event":{"type":"deviceOffline"},"device":{"uniqueId":"1","name":"A"}}"#,
        #"{"id":9,"from":-1,"type":"position","payload":{"latitude_i":523731000,"longitude_i":4,"time":1798187415}}"#,
        #"{"from":1513918951,"type":"nodeinfo","payload":{"longname":"A"}}"#,
        #"{"features":[{"id":"a","geometry":{"type":"Point","coordinates":[4.8,52.3,3]},"properties":{"speed":5}}]}"#,
        "$GNRMC,083015.00,A,5222.3860,N,00453.5320,E,9.7,84.0,251226,,,A*71",
        // With no checksum, so that a mutation reaches the fields.
        "$GNRMC,083015.00,A,5222.3860,S,00453.5320,W,9.7,84.0,251226\r\n$GPGGA,1,5222.3,N,00453.5,E,1,09,0.9,3.2",
    ]

    static let relay = [
        #"{"event":"message","topic":"LOCATION","data":{"message":"52.3,4.8","senderId":"a","senderName":"A"}}"#,
        #"{"event":"participant-joined","participant":{"id":"a","name":"A"}}"#, #"{"event":"media","payload":"AA"}"#,
        #"{"event":"meeting-left","message":"a b","data":{"wsUrl":"wss://127.0.0.1/a?b=c"}}"#,
    ]

    static let audience = [
        "mute", #"{"state":"ban","until":"2027-01-01T00:00:00Z"}"#, #"{"likes":7,"reactions":{"🎉":2,"other":1}}"#,
    ]

    static let topics = [
        "live/lobby/presence/a%2Fb%C2%80%EF%BF%BF/@run", "live/_gateways/run/fence", "live/lobby/stats",
        "live/_doors/pusher/chat/event/e", "live/_doors/socketio/a/subscribers/@run", "+#\u{10FFFF}",
    ]

    static let http = [
        "GET /socket.io/?EIO=4&transport=websocket HTTP/1.1\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n\r\n",
        "POST / HTTP/1.1\r\nExpect: 100-continue\r\nTransfer-Encoding: chunked\r\n\r\n2;a\r\nhi\r\n0\r\nA: b\r\n\r\n",
        "PUT http://a/b HTTP/1.0\r\nCookie: guest=a; b\r\nContent-Type: a; b\r\nContent-Length: 2\r\n\r\nhi",
        "HTTP/1.1 200 OK\r\nEmpty:\r\nContent-Length: 2\r\n\r\nhi",
    ]

    static let webSocket: [Bytes] = [
        [0x01, 0x81, 0, 0, 0, 0, 0xC3, 0x89, 0x80, 1, 2, 3, 4, 0x80, 0x81, 0, 0, 0, 0, 0xA9],
        [0x82, 0xFE, 0, 126] + Bytes(repeating: 1, count: 130) + [0x88, 0x82, 0, 0, 0, 0, 0x03, 0xE8],
        [0x81, 0x01, 97, 0x8A, 0x00, 0x82, 0x7F, 0, 0, 0, 0, 0, 1, 0, 0],
    ]

    static let pusher = [
        #"{"event":"pusher:subscribe","data":{"channel":"presence-a","auth":"k:s","channel_data":"{\"user_id\":1}"}}"#,
        #"{"event":"pusher:unsubscribe","data":"{\"channel\":\"a\"}"}"#,
        #"{"event":"client-a","channel":"private-a","data":{}}"#,
        #"{"name":"a","data":"{}","channels":["a","b"],"socket_id":"1.2"}"#,
        "name=a&auth_key=key&auth_version=1.0&auth_timestamp=1800000000&auth_signature=00&body_md5=00",
    ]

    /// One whole file, then a file for each key.
    static let configurations =
        [
            """
            version: 1
            mqtt: { url: "mqtt://127.0.0.1:1883", root: live }
            listen: [http://127.0.0.1:6001]
            pusher: { app_id: "${SET}", key: &key k, secret: *key, guests: true }
            rooms:
              lobby: { pusher: { likes: likes, presence: presence-chat }, socketio: { namespace: /, open: true } }
              "{room}": { socketio: { namespace: "/{room}" } }
            outputs:
              - { room: lobby, topic: mirror, format: pusher }
            """
        ]
        + Configuration.knownKeys.flatMap { key in
            ["10", "1.5s", "8MiB"].map { value in
                let nested = key.path.reversed().reduce(value) { $1 == "[]" ? "[\($0)]" : "{\($1): \($0)}" }
                return "{version: 1, " + nested.replacingBytes(of: "*", with: "lobby").dropFirst()
            }
        }
}
