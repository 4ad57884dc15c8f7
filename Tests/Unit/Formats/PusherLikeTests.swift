import Formats
import Signals
import Testing
import Text

@Suite struct PusherLikeTests {
    private func like(_ data: String) throws -> Signal {
        try PusherFormat.signal(.like, data: Bytes(data), user: nil, limits: AppLimits())
    }

    @Test("A like's uuid wins over a user beside it, and both reappear")
    func uuidAndUser() throws {
        #expect(PusherFormat.event(for: try like(#"{"user":"b","uuid":"a"}"#))?.data == #"{"uuid":"a","user":"b"}"#)
    }

    @Test(
        "The uuid wins in any letter case",
        arguments: [
            (#"{"uuid":"a","User":"b"}"#, #"{"uuid":"a","User":"b"}"#),
            (#"{"UUID":"a","user":"b"}"#, #"{"uuid":"a","user":"b"}"#),
            (#"{"UUID":"b","uuid":"a"}"#, #"{"uuid":"a","UUID":"b"}"#),
        ])
    func letterCase(sent: String, heard: String) throws {
        #expect(PusherFormat.event(for: try like(sent))?.data == heard)
    }

    @Test("Data whose uuid is no user id is not a like", arguments: [#"{"uuid":{"x":1}}"#, #"{"uuid":""}"#])
    func unusableUUID(data: String) { #expect(throws: Refusal.self) { try like(data) } }
}
