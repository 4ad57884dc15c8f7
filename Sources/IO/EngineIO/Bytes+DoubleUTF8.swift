import Text

// Socket.IO 1.x encodes text as UTF-8 and hands the bytes, as characters, to a browser that encodes them again.
extension Bytes {
    var doubled: Bytes {
        guard contains(where: { $0 >= 0x80 }) else { return self }
        return flatMap { $0 < 0x80 ? [$0] : [0xC0 | $0 >> 6, 0x80 | $0 & 0x3F] }
    }

    /// Unchanged unless it is UTF-8 twice over.
    var undoubled: Bytes {
        guard contains(where: { $0 >= 0x80 }), let scalars = text?.unicodeScalars else { return self }
        guard scalars.allSatisfy({ $0.value <= 0xFF }) else { return self }
        let once = scalars.map { UInt8($0.value) }
        return once.text == nil ? self : once
    }
}
