import JSON
import Signals
import Testing
import Text

@testable import SocketIO

@Suite struct EventPayloadTests {
    let limits = AppLimits()

    @Test(
        "Arguments take the plainest payload that reads back as them",
        arguments: [
            ("[]", ""), (#"["on"]"#, "on"), (#"["{oops"]"#, "{oops"), ("[21.50]", "21.50"), ("[null]", "null"),
            (#"[{"a":1}]"#, #"{"a":1}"#), ("[[1,2]]", "[1,2]"), (#"["21"]"#, #""21""#), (#"[""]"#, #""""#),
            ("[1,2]", #"{"_arguments":[1,2]}"#), (#"[{"_arguments":1}]"#, #"{"_arguments":[{"_arguments":1}]}"#),
        ])
    func forms(values: String, payload: String) throws {
        let arguments = Arguments(try #require(try JSONValue(parsing: values).array))
        #expect(try arguments.payload(limits: limits) == Bytes(payload))
        #expect(try Arguments(payload: Bytes(payload), limits: limits) == arguments)
    }

    @Test("An attachment is the payload itself, unless it would pass for text")
    func attachments() throws {
        #expect(try Arguments(attachment: [0xFF, 0]).payload(limits: limits) == [0xFF, 0])
        #expect(
            try Arguments(attachment: Bytes("hi")).payload(limits: limits).text
                == #"{"_arguments":[{"_placeholder":true,"num":0}],"_attachments":["aGk="]}"#)
    }

    @Test(
        "An unusable payload is refused with its cause",
        arguments: [
            (#"{"_arguments":1}"#, "_arguments is not an array"),
            (#"{"_arguments":[],"_attachments":["?"]}"#, "_attachments is not an array of base64 strings"),
            (
                #"{"_arguments":[{"_placeholder":true,"num":-1}],"_attachments":[""]}"#,
                "a placeholder stands for no attachment"
            ),
            (String(repeating: "[", count: 33), "JSON is nested more than 32 deep"),
        ])
    func refusals(payload: String, cause: String) {
        #expect(throws: Refusal(cause)) { try Arguments(payload: Bytes(payload), limits: limits) }
    }

    @Test("Any arguments are read back as they were written", arguments: 0..<50)
    func roundTrip(seed: Int) throws {
        var random = SeededGenerator(seed: seed)
        let arguments = try Arguments(
            (0..<random.number(0...2)).map { _ in random.awkwardText().json },
            attachments: (0..<random.number(0...2)).map { _ in [UInt8(random.number(0...255))] })
        #expect(try Arguments(payload: arguments.payload(limits: limits), limits: limits) == arguments)
    }
}
