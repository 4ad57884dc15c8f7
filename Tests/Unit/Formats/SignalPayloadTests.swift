import Formats
import FoundationEssentials
import JSON
import Signals
import Testing
import Text

@Suite struct SignalPayloadTests {
    private static let rows: [String] = {
        let file = URL(filePath: #filePath).deletingLastPathComponent().appending(path: "../Fixtures/payloads.jsonl")
        return ((try? String(contentsOf: file, encoding: .utf8)) ?? "").trimmed.fields(separatedBy: "\n")
    }()

    private func read(_ payload: String, as kind: Signal.Kind, user: String? = "ana") throws(Refusal) -> Signal {
        try SignalPayload.read(Bytes(payload), as: kind, user: user.flatMap(UserID.init), limits: AppLimits())
    }

    /// The payload in our own form, without the `signal` and `user` that open it.
    private func meaning(of payload: String, as kind: Signal.Kind) throws -> String? {
        SignalPayload.write(try read(payload, as: kind), room: nil).text?
            .removing(prefix: #"{"signal":"\#(kind)","user":"ana""#).map { $0.removing(prefix: ",") ?? $0 }?
            .removing(suffix: "}")
    }

    @Test("Each example payload means what it should, or is refused for its cause", arguments: rows)
    func examples(line: String) throws {
        let row = try JSONValue(parsing: line)
        let kind = try #require(row["signal"]?.string.flatMap(Signal.Kind.init))
        let payload = try #require(row["payload"]?.string)
        if let cause = row["refused"]?.string {
            let refusal = try #require(throws: Refusal.self) { try read(payload, as: kind) }
            for part in cause.fields(separatedBy: ";") { #expect(refusal.description.contains(part.trimmed)) }
            return
        }
        let written = try JSONValue(parsing: SignalPayload.write(read(payload, as: kind), room: .lobby))
        #expect(written["signal"] == row["signal"])
        for field in try #require(row["means"]?.object).fields {
            if let number = field.value.number {
                #expect(written[field.key]?.number?.value == number.value)
            } else {
                #expect(written[field.key] == field.value)
            }
        }
    }

    @Test(
        "However a position is spelled, it keeps its digits",
        arguments: [
            "+52.370,+4.89", "052.370,004.89", "'52.370,4.89'", #""52.370","4.89""#, "52,370 4,89", "52,370, 4,89",
            "52.370 , 4.89", "52.370\t4.89", "52.370; 4.89", "aa:bb:cc:52.370,4.89", "52.370,4.89\0",
            #"["52,370","4,89"]"#, #""[52.370,4.89]""#, #"'{"lat":52.370,"long":4.89}'"#,
            #""{\"LAT\":52.370,\"LNG\":4.89}""#, #"{"lat":52.370,"latitude":52.370,"lon":4.89,"speed":null}"#,
            #"{"TYPE":"point","Coordinates":[4.89,52.370]}"#, #"{"topic":"LOCATION","message":"52.370,4.89"}"#,
        ])
    func spellings(payload: String) throws {
        #expect(try meaning(of: payload, as: .location) == #""lat":52.370,"lon":4.89"#)
    }

    @Test(
        "Optional fields are read, and the sender's others are kept as data",
        arguments: [
            (Signal.Kind.like, #"{"emoji":"👍","n":1.50}"#, #""emoji":"👍","data":{"n":1.50}"#),
            (.like, #"{"emoji":7,"lat":1,"ttl":0}"#, #""data":{"emoji":7,"lat":1,"ttl":0}"#),
            (.like, #"{"a":1,"data":{"b":2}}"#, #""data":{"b":2,"a":1}"#),
            (.like, #"{"signal":-70,"data":"x"}"#, #""data":{"signal":-70,"data":"x"}"#),
            (.like, #"{"time":1798189200}"#, #""time":"2026-12-25T09:00:00.000Z""#),
            (.like, #"{"time":"1798189200123"}"#, #""time":"2026-12-25T09:00:00.123Z""#),
            (.like, #"{"Time":"2026-12-25T10:00:00+01:00"}"#, #""time":"2026-12-25T09:00:00.000Z""#),
            (.like, #"{"Time":"2026-12-25T10:00:00"}"#, #""data":{"Time":"2026-12-25T10:00:00"}"#),
            (.like, #"{"time":86400}"#, #""data":{"time":86400}"#),
            (.like, #"{"time":1e999}"#, #""data":{"time":1e999}"#),
            (.presence, #"{"online":"OFF","ttl":"30"}"#, #""online":false,"ttl":30"#),
            (.presence, #"{"user_id":1,"user_info":{"name":"A"}}"#, #""online":true,"name":"A","info":{"name":"A"}"#),
            (
                .location, #"{"lat":1,"lon":2,"speed":"3,5","batt":9}"#,
                #""lat":1,"lon":2,"speed":3.5,"data":{"batt":9}"#
            ),
            (.location, "-.5,.25", #""lat":-0.5,"lon":0.25"#),
            (
                .location, #"{"geometry":{"type":"Point","coordinates":[2,1,3]},"properties":{"name":"A","x":1}}"#,
                #""name":"A","lat":1,"lon":2,"altitude":3,"data":{"x":1}"#
            ),
        ])
    func fields(kind: Signal.Kind, payload: String, expected: String) throws {
        #expect(try meaning(of: payload, as: kind) == expected)
    }

    @Test(
        "What is ambiguous or out of range is refused with its cause",
        arguments: [
            (Signal.Kind.location, #"{"lat":1,"latitude":2,"lon":3}"#, "latitude is given twice"),
            (.location, "1,181", "longitude is out of range"),
            (.location, "1e999,0", "latitude is out of range"),
            (.location, "0x10,4", "not a number"),
            (.location, "+-1,4", "not a number"),
            (.location, "52.3,4.8,10", "not a position"),
            (.location, "52,37,4", "decimal commas"),
            (.location, "[1,2,3]", "array of 3"),
            (.location, "null", "no coordinates"),
            (.location, #"{"type":"LineString","coordinates":[[1,2],[3,4]]}"#, "only a Point"),
            (.presence, #"{"online":true,"ttl":0}"#, "ttl"),
            (.presence, #"{"online":true,"ttl":1e999}"#, "ttl"),
            (.presence, #"{"online":true,"state":"offline"}"#, "given twice"),
            (.presence, "{}", "neither online nor offline"),
            (.like, #"{"signal":"location"}"#, "says it is a location"),
            (.like, String(repeating: "[", count: 33) + String(repeating: "]", count: 33), "more than 32 deep"),
            (.reaction, "[1]", "not text"),
        ])
    func refusals(kind: Signal.Kind, payload: String, cause: String) {
        #expect(#expect(throws: Refusal.self) { try read(payload, as: kind) }?.description.contains(cause) == true)
    }

    @Test("A payload may be 64 KiB of UTF-8, and no more")
    func size() throws {
        #expect(try read(String(repeating: "x", count: 65_536), as: .like).kind == .like)
        #expect(throws: Refusal.self) { try read(String(repeating: "x", count: 65_537), as: .like) }
        #expect(throws: Refusal("the payload is not UTF-8")) {
            try SignalPayload.read([0xFF], as: .reaction, user: nil, limits: AppLimits())
        }
    }

    @Test("The topic's user wins, then the payload's, and only a like or reaction may have neither")
    func users() throws {
        #expect(try read(#"{"user":"bo"}"#, as: .like) == read("", as: .like))
        #expect(try read(#"{"uuid":42}"#, as: .like, user: nil).user.text == "42")
        #expect(try read("aa:bb:1,2", as: .location, user: nil).user.text == "aa:bb")
        #expect(try read("🎉", as: .reaction, user: nil).user == .anonymous)
        #expect(throws: Refusal.self) { try read("online", as: .presence, user: nil) }
        #expect(throws: Refusal(UserID.rule)) {
            try read(#"{"user":"\#(String(repeating: "x", count: 129))"}"#, as: .like, user: nil)
        }
    }

    @Test("An empty location ends a position, and is written as empty")
    func endedPosition() throws {
        #expect(try read("", as: .location).body == .location(nil))
        #expect(try SignalPayload.write(read("", as: .location), room: .lobby).isEmpty)
    }

    @Test(
        "Our own form is written back byte for byte",
        arguments: [
            #"{"signal":"like","room":"lobby","user":"ana","event_id":"e","time":"2026-12-25T09:00:00.000Z","via":"pusher"}"#,
            #"{"signal":"reaction","room":"lobby","user":"a/b","name":"Ana","emoji":"🎉","data":{"user":"x","time":1}}"#,
            #"{"signal":"location","room":"lobby","user":"ana","lat":1.50,"lon":-0,"accuracy":1,"heading":9,"ttl":0.5}"#,
            #"{"signal":"presence","room":"lobby","user":"ana","online":true,"name":"Ana","info":[1],"via":"pusher"}"#,
        ])
    func ownForm(payload: String) throws {
        let signals = try Format.gangway.decode(Bytes(payload), context: FormatContext())
        #expect(signals.map { SignalPayload.write($0, room: .lobby).text } == [payload])
    }

    @Test("Whatever is read from a damaged payload is written in a form that reads the same")
    func damagedPayloads() throws {
        var random = SeededGenerator(seed: 1)
        let payloads = try Self.rows.compactMap { try JSONValue(parsing: $0)["payload"]?.string.map { Bytes($0) } }
        for _ in 0..<3000 {
            var payload = try #require(payloads.randomElement(using: &random))
            let start = Int.random(in: 0...payload.count, using: &random)
            let end = min(payload.count, start + Int.random(in: 0...2, using: &random))
            payload.replaceSubrange(start..<end, with: Bytes(#""',;: +-.0e{}[]\"#).shuffled(using: &random).prefix(1))
            for kind in Signal.Kind.allCases {
                guard let signal = try? SignalPayload.read(payload, as: kind, user: .anonymous, limits: AppLimits())
                else { continue }
                let written = SignalPayload.write(signal, room: .lobby)
                #expect(try SignalPayload.read(written, as: kind, user: .anonymous, limits: AppLimits()) == signal)
            }
        }
    }
}
