import JSON
import Signals
import Text

extension JSONValue {
    /// A device's payload that may be a batch of fixes. That has a limit of its own, and each of its records the usual one.
    /// `records` finds them in the document.
    package init(fixes payload: Bytes, limits: AppLimits, records: (JSONValue) -> [JSONValue]? = \.batch)
        throws(Refusal)
    {
        var wider = limits
        wider.payloadSize = max(limits.payloadSize, limits.batchSize)
        guard payload.count <= wider.payloadSize else {
            throw Refusal("the payload is larger than \(wider.payloadSize) bytes (limits.batch_size)", cause: .tooLarge)
        }
        guard payload.count > limits.payloadSize else {
            try self.init(devicePayload: payload, limits: limits)
            return
        }
        try self.init(devicePayload: payload, limits: payload.opensAsJSON ? wider : limits)
        guard let batch = records(self) else {
            try limits.check(size: payload.count)
            return
        }
        guard batch.count <= AppLimits.mostFixesInBatch else {
            throw Refusal("a batch may have \(AppLimits.mostFixesInBatch) records", cause: .tooLarge)
        }
        for record in batch where record.footprint > limits.payloadSize {
            try limits.check(size: record.encoded().count, of: "one of its records")
        }
    }
}

extension Bytes {
    package var opensAsJSON: Bool { withoutByteOrderMark.first { !$0.isSpace }.map { $0 == "[" || $0 == "{" } ?? false }
}
