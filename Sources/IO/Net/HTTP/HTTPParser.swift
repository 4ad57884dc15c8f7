import CHTTPParser
import Text

/// Bytes to HTTP/1.1 messages. This is the only file that sees http-parser.
package final class HTTPParser {
    package enum Event: Equatable {
        /// The headers have come, and a body may follow.
        case head(expectsContinue: Bool)
        case request(HTTPRequest, keepsAlive: Bool)
        case response(status: Int, HTTPHeaders, body: Bytes)
        case failed(status: Int, reason: String)
    }

    private struct Message {
        var target = Bytes()
        var name = Bytes()
        var value: Bytes?
        var headers = HTTPHeaders()
        var body = Bytes()
        var headSize = 0
        var fieldCount = 0
        var isPastHead = false
    }

    private let kind: http_parser_type
    private let limits: NetLimits
    private let parser = UnsafeMutablePointer<http_parser>.allocate(capacity: 1)
    private var message = Message()
    private var event: Event?

    package init(limits: NetLimits, readsResponses: Bool = false) {
        self.limits = limits
        kind = readsResponses ? HTTP_RESPONSE : HTTP_REQUEST
        // Its own limit is process-wide; ours is counted below.
        http_parser_set_max_header_size(.max / 2)
        reset()
    }

    deinit { parser.deallocate() }

    /// The memory that the unfinished message takes.
    var heldBytes: Int { message.headSize + message.fieldCount * 64 + message.body.capacity }

    /// Takes bytes from the front of `input` until it has an event, or they run out. Stop after a failure.
    package func next(from input: inout ArraySlice<UInt8>) -> Event? {
        guard !input.isEmpty else { return nil }
        var callbacks = Self.callbacks
        http_parser_pause(parser, 0)
        let consumed = input.withUnsafeBytes {
            http_parser_execute(parser, &callbacks, $0.baseAddress?.assumingMemoryBound(to: CChar.self), $0.count)
        }
        input = input.dropFirst(consumed)
        let error = http_errno(parser.pointee.http_errno)
        switch event.take() {
        case .head(let expectsContinue): return .head(expectsContinue: expectsContinue)
        case .some(let final):
            reset()
            return final
        case nil where error == HPE_OK: return nil
        case nil:
            defer { reset() }
            return .failed(status: 400, reason: "malformed HTTP: " + String(cString: http_errno_description(error)))
        }
    }

    private func reset() {
        message = Message()
        parser.initialize(to: http_parser())
        http_parser_init(parser, kind)
        parser.pointee.data = Unmanaged.passUnretained(self).toOpaque()
    }

    private func stop(with event: Event) {
        self.event = event
        http_parser_pause(parser, 1)
    }

    private func admitsHead(_ bytes: Int) -> Bool {
        message.headSize += bytes
        guard message.headSize > limits.headerSize else { return true }
        stop(with: .failed(status: 431, reason: "the URL and headers may have \(limits.headerSize) bytes"))
        return false
    }

    private func admitsBody(of size: UInt64) -> Bool {
        guard size > limits.bodySize else { return true }
        let target = String(decoding: message.target.prefix { $0 != "?" }, as: UTF8.self)
        let isBatch = limits.batches.paths.contains(where: target.matches(wildcards:))
        let most = max(limits.bodySize, isBatch ? limits.batches.size : 0)
        guard size > most else { return true }
        stop(with: .failed(status: 413, reason: "a body may have \(most) bytes"))
        return false
    }

    private func finishField() {
        // Trailers are counted and not kept: a proxy that filters headers may have let them through.
        guard let value = message.value.take(), !message.isPastHead else { return }
        message.headers.add(
            String(decoding: message.name, as: UTF8.self), String(decoding: value, as: UTF8.self).trimmed)
        message.name = []
        message.fieldCount += 1
    }

    private func headFinished() {
        finishField()
        message.isPastHead = true
        let hasLength = parser.pointee.flags & F_CONTENTLENGTH.rawValue != 0
        guard admitsBody(of: hasLength ? parser.pointee.content_length : 0) else { return }
        stop(with: .head(expectsContinue: message.headers["expect"]?.lowercased() == "100-continue"))
    }

    private func messageFinished() {
        guard kind == HTTP_REQUEST else {
            return stop(with: .response(status: Int(parser.pointee.status_code), message.headers, body: message.body))
        }
        let request = HTTPRequest(
            method: String(cString: http_method_str(http_method(parser.pointee.method))),
            target: String(decoding: message.target, as: UTF8.self), headers: message.headers, body: message.body)
        stop(with: .request(request, keepsAlive: http_should_keep_alive(parser) != 0 && parser.pointee.http_minor > 0))
    }

    private static func call(
        _ parser: UnsafeMutablePointer<http_parser>?, _ start: UnsafePointer<CChar>? = nil, _ count: Int = 0,
        _ body: (HTTPParser, UnsafeRawBufferPointer) -> Void
    ) -> Int32 {
        guard let owner = parser?.pointee.data else { return -1 }
        body(Unmanaged<HTTPParser>.fromOpaque(owner).takeUnretainedValue(), .init(start: start, count: count))
        return 0
    }

    private static var callbacks: http_parser_settings {
        var callbacks = http_parser_settings()
        callbacks.on_url = {
            HTTPParser.call($0, $1, $2) { if $0.admitsHead($1.count) { $0.message.target += $1 } }
        }
        callbacks.on_header_field = {
            HTTPParser.call($0, $1, $2) {
                $0.finishField()
                if $0.admitsHead($1.count) { $0.message.name += $1 }
            }
        }
        callbacks.on_header_value = {
            HTTPParser.call($0, $1, $2) {
                if $0.admitsHead($1.count) { $0.message.value = ($0.message.value.take() ?? []) + $1 }
            }
        }
        callbacks.on_body = {
            HTTPParser.call($0, $1, $2) {
                if $0.admitsBody(of: UInt64($0.message.body.count + $1.count)) { $0.message.body += $1 }
            }
        }
        callbacks.on_headers_complete = { HTTPParser.call($0) { parser, _ in parser.headFinished() } }
        callbacks.on_message_complete = { HTTPParser.call($0) { parser, _ in parser.messageFinished() } }
        return callbacks
    }
}
