import CWslay
import Text

/// Incoming bytes to messages, by wslay, which checks framing, masking and UTF-8. We join the fragments, since it would keep
/// an allocation for each.
///
/// A wslay context is 8.8 KB, so a socket holds a reader only while one of its messages is incomplete.
package final class WebSocketReader {
    package enum Event: Equatable {
        case text(Bytes)
        case binary(Bytes)
        case ping(Bytes)
        case pong
        case closed(code: Int?)
        /// The peer broke the protocol, and should be closed with this code.
        case violated(code: Int)
    }

    private static let contextSize = 9000

    private let isClient: Bool
    private var context: wslay_event_context_ptr?
    private var input = ArraySlice<UInt8>()
    private var events: [Event] = []
    /// Bytes given to wslay that belong to no finished frame.
    private var unfinishedBytes = 0
    private var payloadSize = 0
    private var isDataFrame = false
    private var message = Bytes()
    private var maxMessageSize = 0
    private var isInsideFragmentedMessage = false
    /// What has come of a close frame. We judge it ourselves: wslay takes half a code for none, and skips two bytes
    /// of every piece when it checks the reason, so its verdict depends on how the frame was cut.
    private var closePayload: Bytes?
    private var hasEnded = false

    package init(isClient: Bool = false) {
        self.isClient = isClient
        var callbacks = Self.callbacks
        let me = Unmanaged.passUnretained(self).toOpaque()
        _ =
            isClient
            ? wslay_event_context_client_init(&context, &callbacks, me)
            : wslay_event_context_server_init(&context, &callbacks, me)
        wslay_event_config_set_no_buffering(context, 1)
    }

    deinit { wslay_event_context_free(context) }

    /// Whether it holds nothing of its socket's, and can serve another.
    package var isBetweenMessages: Bool { unfinishedBytes == 0 && !isInsideFragmentedMessage && !hasEnded }

    var heldBytes: Int { Self.contextSize + message.capacity }

    package func read(_ bytes: ArraySlice<UInt8>, maxMessageSize: Int) -> [Event] {
        guard !hasEnded else { return [] }
        input = bytes
        self.maxMessageSize = maxMessageSize
        unfinishedBytes += bytes.count
        wslay_event_config_set_max_recv_msg_length(context, UInt64(maxMessageSize))
        let status = wslay_event_recv(context)
        // wslay queues its own pongs and closes. Sending them to nowhere frees them, and tells us the close code.
        if wslay_event_want_write(context) != 0 { wslay_event_send(context) }
        if !hasEnded && (status != 0 || wslay_event_get_read_enabled(context) == 0) {
            hasEnded = true
            let code = Int(wslay_event_get_status_code_sent(context))
            events.append(.violated(code: [1007, 1009].contains(code) ? code : 1002))
        }
        defer {
            input = []
            events = []
        }
        return events
    }

    private var frameSize: Int {
        2 + WebSocketFrame.extendedLengthSize(of: payloadSize) + (isClient ? 0 : 4) + payloadSize
    }

    private func frameStarted(_ frame: wslay_event_on_frame_recv_start_arg) {
        payloadSize = Int(clamping: min(frame.payload_length, 1 << 40))
        isDataFrame = frame.opcode < WebSocketFrame.Opcode.close.rawValue
        if isDataFrame { isInsideFragmentedMessage = frame.fin == 0 }
        if isDataFrame, !hasEnded, message.count + payloadSize > maxMessageSize {
            hasEnded = true
            events.append(.violated(code: 1009))
        }
        if frame.opcode == WebSocketFrame.Opcode.close.rawValue { closePayload = [] }
    }

    private func received(_ piece: wslay_event_on_frame_recv_chunk_arg) {
        guard !hasEnded else { return }
        let bytes = UnsafeBufferPointer(start: piece.data, count: piece.data_length)
        if isDataFrame { message += bytes }
        closePayload? += bytes
        guard let closePayload, closePayload.count == payloadSize else { return }
        hasEnded = true
        events.append(Self.meaning(ofClose: closePayload))
    }

    private static func meaning(ofClose payload: Bytes) -> Event {
        guard payload.count >= 2 else { return payload.isEmpty ? .closed(code: nil) : .violated(code: 1002) }
        guard Bytes(payload[2...]).text != nil else { return .violated(code: 1007) }
        let code = Int(payload[0]) << 8 | Int(payload[1])
        let maySend = [1000...1003, 1007...1014, 3000...4999].contains { $0.contains(code) }
        return maySend ? .closed(code: code) : .violated(code: 1002)
    }

    private func received(_ whole: wslay_event_on_msg_recv_arg) {
        guard !hasEnded else { return }
        defer { if isDataFrame { message = [] } }
        switch WebSocketFrame.Opcode(rawValue: whole.opcode) {
        case .text: events.append(.text(message))
        case .binary: events.append(.binary(message))
        case .ping: events.append(.ping(Bytes(UnsafeBufferPointer(start: whole.msg, count: whole.msg_length))))
        case .pong: events.append(.pong)
        case .close, nil: break
        }
    }

    private static func reader(_ pointer: UnsafeMutableRawPointer?) -> WebSocketReader? {
        pointer.map { Unmanaged<WebSocketReader>.fromOpaque($0).takeUnretainedValue() }
    }

    private static var callbacks: wslay_event_callbacks {
        var callbacks = wslay_event_callbacks()
        callbacks.recv_callback = { context, buffer, capacity, _, pointer in
            guard let reader = WebSocketReader.reader(pointer), !reader.input.isEmpty else {
                wslay_event_set_error(context, WSLAY_ERR_WOULDBLOCK.rawValue)
                return -1
            }
            // Given single bytes, wslay finds no fault of its own with the rest of a close frame.
            let chunk = reader.input.prefix(reader.closePayload == nil ? capacity : 1)
            reader.input = reader.input.dropFirst(chunk.count)
            return UnsafeMutableBufferPointer(start: buffer, count: capacity).initialize(fromContentsOf: chunk)
        }
        callbacks.send_callback = { _, _, count, _, _ in count }
        callbacks.genmask_callback = { _, _, _, _ in 0 }
        callbacks.on_frame_recv_start_callback = { _, frame, pointer in
            if let frame { WebSocketReader.reader(pointer)?.frameStarted(frame.pointee) }
        }
        callbacks.on_frame_recv_chunk_callback = { _, piece, pointer in
            if let piece { WebSocketReader.reader(pointer)?.received(piece.pointee) }
        }
        callbacks.on_frame_recv_end_callback = { _, pointer in
            if let reader = WebSocketReader.reader(pointer) { reader.unfinishedBytes -= reader.frameSize }
        }
        callbacks.on_msg_recv_callback = { _, message, pointer in
            if let message { WebSocketReader.reader(pointer)?.received(message.pointee) }
        }
        return callbacks
    }
}
