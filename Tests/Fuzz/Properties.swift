import Formats
import Net
import Signals
import Text

/// A signal is published in our own form and read back by every gateway, so that form must keep what it says.
func expectToSurviveTheBroker(_ signal: Signal) {
    var limits = AppLimits()
    // Our form is longer than most, and holds the sender's other fields a level down.
    (limits.payloadSize, limits.jsonDepth) = (.max, 2 * limits.jsonDepth)
    let written = SignalPayload.write(signal, room: .lobby)
    do {
        let read = try SignalPayload.read(written, as: signal.kind, user: signal.user, limits: limits)
        expect(read.body, is: signal.body)
    } catch {
        expect(false, "\(written.text ?? written.hex) is refused: \(error)")
    }
}

/// The messages before the first failure.
func httpMessages(in pieces: [ArraySlice<UInt8>], readsResponses: Bool) -> [HTTPParser.Event] {
    var limits = NetLimits()
    (limits.headerSize, limits.bodySize) = (300, 100)
    let parser = HTTPParser(limits: limits, readsResponses: readsResponses)
    var messages: [HTTPParser.Event] = []
    for var piece in pieces {
        while let event = parser.next(from: &piece) {
            switch event {
            case .failed: return messages
            case .head: break
            case .request, .response: messages.append(event)
            }
        }
    }
    return messages
}

/// Changes readers whenever one says that it is free, as a socket does.
/// Violations are left out, since one in an unfinished frame may be noticed sooner or later.
func webSocketEvents(in pieces: [ArraySlice<UInt8>], isClient: Bool) -> [WebSocketReader.Event] {
    var reader = WebSocketReader(isClient: isClient)
    let events = pieces.flatMap { piece in
        if reader.isBetweenMessages { reader = WebSocketReader(isClient: isClient) }
        return reader.read(piece, maxMessageSize: 300)
    }
    return events.filter { if case .violated = $0 { false } else { true } }
}
