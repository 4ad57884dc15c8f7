import JSON
import Signals
import Testing
import Text

@testable import Pusher

@Suite("Frames from Pusher clients") struct PusherClientFrameTests {
    private func read(_ text: String) throws(PusherError) -> ClientFrame {
        try ClientFrame(parsing: Bytes(text), limits: AppLimits())
    }

    @Test("A ping's data makes no difference", arguments: ["", #","data":{}"#, #","data":"""#])
    func ping(data: String) throws { #expect(try read(#"{"event":"pusher:ping"\#(data)}"#) == .ping) }

    @Test(
        "A request's data may be an object or a string",
        arguments: [#"{"channel":"likes"}"#, #""{\"channel\":\"likes\"}""#, #"{"channel":"likes","auth":null}"#])
    func subscribe(data: String) throws {
        let frame = try read(#"{"event":"pusher:subscribe","data":\#(data)}"#)
        #expect(frame == .subscribe(SubscribeRequest(channel: .named("likes"))))
    }

    @Test(
        "A client event's data becomes a string, serialised at most once",
        arguments: [
            (#","data":{"n": 1.50}"#, #"{"n":1.50}"#), (#","data":"{\"n\": 1}""#, #"{"n": 1}"#),
            (#","data":"hello""#, "hello"), ("", "{}"),
        ])
    func eventData(field: String, data: String) throws {
        let frame = try read(#"{"event":"client-x","channel":"private-a"\#(field)}"#)
        #expect(frame == .event(try ChannelEvent(channel: .named("private-a"), name: "client-x", data: data)))
    }

    @Test(
        "A bad frame is refused with its cause, and no code that would make the client leave",
        arguments: [
            ("{", "cannot read the frame"), ("[]", "string 'event'"), (#"{"event":7}"#, "string 'event'"),
            (#"{"event":"like"}"#, "unknown event"), (#"{"event":"pusher:subscribe"}"#, "'channel' is missing"),
            (#"{"event":"pusher:subscribe","data":"{"}"#, "cannot read 'data'"),
            (#"{"event":"pusher:subscribe","data":{"channel":"a/b"}}"#, "a channel name is"),
            (#"{"event":"pusher:subscribe","data":{"channel":"a","channel_data":{}}}"#, "must be a string"),
            (#"{"event":"client-x"}"#, "'channel' is missing"),
            (#"{"event":"client-\#(String(repeating: "x", count: 200))","channel":"a"}"#, "1 to 200 characters"),
        ])
    func malformed(text: String, cause: String) {
        let error = #expect(throws: PusherError.self) { try read(text) }
        #expect(error?.message.contains(cause) == true)
        #expect(error?.code == nil)
    }

    @Test("A client event over the payload limit is refused")
    func oversized() {
        let frame: JSONObject = ["event": "client-x", "channel": "a", "data": String(repeating: "x", count: 65_537)]
        #expect(throws: PusherError("the data of 'client-x' is larger than 65536 bytes")) { try read(frame.text) }
    }

    @Test("Any name and data survive the trip through a door event")
    func roundTrip() throws {
        var random = SeededGenerator(seed: 7)
        for _ in 0..<200 {
            let (name, data) = ("client-" + random.awkwardText(), random.awkwardText(length: 0...20))
            let frame: JSONObject = ["event": name, "channel": "private-a", "data": data]
            guard case .event(let sent) = try read(frame.text) else { throw Refusal("not an event") }
            let heard = try ChannelEvent(sent.doorEvent, limits: AppLimits())
            #expect(heard.name.isExactly(name) && heard.data.isExactly(data))
        }
    }
}
