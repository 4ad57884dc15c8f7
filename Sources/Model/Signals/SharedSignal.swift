import JSON
import Text

/// One copy of a signal for all the tables that keep it. A signal is large, and every member has one.
///
/// Parsed JSON can take twenty times its text, so a large `info` or `data` is kept as text.
package final class SharedSignal {
    private static let largestUnpacked = 1024
    /// So much comes with every signal, whose number has a limit of its own.
    private static let allowance = 256

    /// It may lack its `info` and `data`, and costs nothing to read.
    package let outline: Signal
    private let packed: Bytes?

    package init(_ signal: Signal) {
        guard signal.footprint > Self.largestUnpacked else {
            outline = signal
            packed = nil
            return
        }
        var outline = signal
        let text = (["info": outline.info.take(), "data": outline.data.take()] as JSONObject).encoded()
        // An exact copy, since a buffer that was grown has up to as much again to spare.
        packed = text.withUnsafeBufferPointer { Bytes($0) }
        self.outline = outline
    }

    package var signal: Signal {
        guard let packed, let parts = try? JSONValue(parsing: packed, maxDepth: .max) else { return outline }
        var signal = outline
        signal.info = parts["info"]
        signal.data = parts["data"]?.object
        return signal
    }

    /// What it counts for against a limit in bytes.
    package var weight: Int { max(outline.footprint + (packed?.count ?? 0) - Self.allowance, 0) }
}

extension Signal {
    /// About the memory that the parts which its sender can make large take.
    package var footprint: Int {
        let texts = (name?.utf8.count ?? 0) + (via?.utf8.count ?? 0) + (ttl?.digits.utf8.count ?? 0)
        return texts + (info?.footprint ?? 0) + (data?.json.footprint ?? 0)
    }
}
