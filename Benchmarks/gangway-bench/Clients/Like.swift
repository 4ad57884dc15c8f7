import Text

/// A like carries its serial number in its user id, which every format passes on.
enum Like {
    static let topic = "live/lobby/like"

    static func payload(serial: Int) -> String { #"{"uuid":"fan~\#(serial)"}"# }

    /// Nil for any other message. Every format has the id near the end, so that is where the search starts.
    static func serial(in message: UnsafeRawBufferPointer) -> Int? {
        guard let mark = message.lastIndex(where: { $0 == "~" }) else { return nil }
        var serial = 0
        var index = mark + 1
        while index < message.count, message[index].isDigit {
            serial = serial &* 10 &+ Int(message[index] & 15)
            index += 1
        }
        return index > mark + 1 ? serial : nil
    }
}
