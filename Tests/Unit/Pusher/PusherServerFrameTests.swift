import JSON
import Signals
import Testing

@testable import Pusher

@Suite("Frames to Pusher clients") struct PusherServerFrameTests {
    private func data(of frame: ServerFrame) throws -> JSONValue? { try JSONValue(parsing: frame.encoded)["data"] }

    @Test("The greeting's data is a string, with a timeout of whole seconds that is never zero")
    func greeting() throws {
        let frame = ServerFrame.connectionEstablished(SocketID(high: 1, low: 2), activityTimeout: 0.2)
        #expect(try data(of: frame) == .string(#"{"socket_id":"1.2","activity_timeout":1}"#))
    }

    @Test("An error's data is an object, whose code may be null")
    func error() throws {
        #expect(try data(of: .error(PusherError("no")))?.text == #"{"code":null,"message":"no"}"#)
        #expect(try data(of: .error(PusherError("no", code: .noPong)))?.text == #"{"code":4201,"message":"no"}"#)
    }

    @Test("An acknowledgement always has data")
    func acknowledgement() throws { #expect(try data(of: .subscribed(.named("a"), roster: nil)) == .string("{}")) }

    @Test("A roster has a key for each member, and a name for those of other doors")
    func roster() throws {
        let roster = [
            Signal(.presence(online: true), user: try #require(UserID("10")), door: .pusher),
            Signal(.presence(online: true), user: try #require(UserID("van"))),
        ]
        let expected =
            #"{"presence":{"ids":["10","van"],"hash":{"10":null,"van":{"name":"van","id":"van"}},"count":2}}"#
        #expect(try data(of: .subscribed(.named("presence-a"), roster: roster)) == .string(expected))
    }
}
