import Formats
import Signals
import Testing
import Text

@Suite struct LineTranslatorTests {
    @Test("Lines keep their numbers however the stream is cut, and a bad one stops no other", arguments: [1, 7, 1000])
    func stream(chunk: Int) {
        var context = FormatContext()
        context.limits.payloadSize = 20
        var translator = LineTranslator(from: .socketio, to: .socketio, context: context)
        let input = Bytes("[\"join\",\"é\"]\r\n\r\n" + String(repeating: "x", count: 30) + "\n[\"join\",\"b\"]")
        let outcomes = stride(from: 0, to: input.count, by: chunk).flatMap {
            translator.received(input[$0...].prefix(chunk))
        }
        #expect(
            outcomes + translator.ended() == [
                .payload(Bytes(#"["join","é"]"#)),
                .refused(line: 3, Refusal("the payload is larger than 20 bytes", cause: .tooLarge)),
                .payload(Bytes(#"["join","b"]"#)),
            ])
    }

    @Test("A payload keeps its room")
    func room() {
        let like = Bytes(#"{"signal":"like","room":"yard","user":"a"}"#)
        var translator = LineTranslator(from: .gangway, to: .gangway, context: FormatContext())
        #expect(translator.received(like[...]) + translator.ended() == [.payload(like)])
    }

    @Test("An empty line is an empty payload once the signal is given")
    func emptyLine() {
        var context = FormatContext()
        (context.signal, context.user) = (.presence, UserID("a"))
        var translator = LineTranslator(from: .gangway, to: .socketio, context: context)
        #expect(
            translator.received([0x0A]) + translator.ended() == [
                .blank(line: 1), .payload(Bytes(#"["disappear","a"]"#)),
            ])
        translator.skipsBlankLines = true
        #expect(translator.received([0x0A]) == [])
    }
}
