import CNanopb
import Text

/// One field of a Protocol Buffers message, as it stands on the wire. What it means is for its schema to say.
package struct ProtobufField: Equatable, Sendable {
    package enum Value: Equatable, Sendable {
        case varint(UInt64)
        case fixed32(UInt32)
        case fixed64(UInt64)
        /// Also a string, or a message within this one.
        case bytes(ArraySlice<UInt8>)
    }

    package let number: UInt32
    package let value: Value

    package init(_ number: UInt32, _ value: Value) {
        self.number = number
        self.value = value
    }

    /// Nil if the bytes are no message.
    package static func decode(_ message: ArraySlice<UInt8>) -> [ProtobufField]? {
        message.withUnsafeBufferPointer { buffer in
            var stream = pb_istream_from_buffer(buffer.baseAddress, buffer.count)
            var fields: [ProtobufField] = []
            while stream.bytes_left > 0 {
                var type = PB_WT_VARINT
                var number = UInt32(0)
                var isAtEnd = false
                guard pb_decode_tag(&stream, &type, &number, &isAtEnd), number > 0,
                    let value = value(of: type, from: &stream, in: message)
                else { return nil }
                fields.append(ProtobufField(number, value))
            }
            return fields
        }
    }

    package static func encode(_ fields: [ProtobufField]) -> Bytes { fields.flatMap(\.encoded) }

    private static func value(of type: pb_wire_type_t, from stream: inout pb_istream_t, in message: ArraySlice<UInt8>)
        -> Value?
    {
        var wide = UInt64(0)
        var narrow = UInt32(0)
        switch type {
        case PB_WT_VARINT: return pb_decode_varint(&stream, &wide) ? .varint(wide) : nil
        case PB_WT_32BIT: return pb_decode_fixed32(&stream, &narrow) ? .fixed32(narrow) : nil
        case PB_WT_64BIT: return pb_decode_fixed64(&stream, &wide) ? .fixed64(wide) : nil
        case PB_WT_STRING:
            guard pb_decode_varint32(&stream, &narrow) else { return nil }
            let rest = message.suffix(stream.bytes_left)
            return pb_read(&stream, nil, Int(narrow)) ? .bytes(rest.prefix(Int(narrow))) : nil
        default: return nil
        }
    }

    private var encoded: Bytes {
        let longestHeader = 15
        let capacity = if case .bytes(let bytes) = value { longestHeader + bytes.count } else { longestHeader }
        return Bytes(unsafeUninitializedCapacity: capacity) { buffer, count in
            var stream = pb_ostream_from_buffer(buffer.baseAddress, capacity)
            switch value {
            case .varint(let wide): _ = pb_encode_tag(&stream, PB_WT_VARINT, number) && pb_encode_varint(&stream, wide)
            case .fixed32(var narrow):
                _ = pb_encode_tag(&stream, PB_WT_32BIT, number) && pb_encode_fixed32(&stream, &narrow)
            case .fixed64(var wide):
                _ = pb_encode_tag(&stream, PB_WT_64BIT, number) && pb_encode_fixed64(&stream, &wide)
            case .bytes(let bytes):
                _ = pb_encode_tag(&stream, PB_WT_STRING, number) && pb_encode_string(&stream, Bytes(bytes), bytes.count)
            }
            count = stream.bytes_written
        }
    }
}
