import Signals
import Testing
import Text

@testable import Formats

@Suite struct DecodedFixTests {
    private func fixes(_ decoded: String) throws -> [Signal] {
        let uplink = #"{"end_device_ids":{"device_id":"u"},"uplink_message":{"decoded_payload":\#(decoded)}}"#
        return try Format.ttn.decode(Bytes(uplink), context: FormatContext())
    }

    @Test(
        "Makers spell a position in many ways",
        arguments: [
            #"{"gps_lat":1,"gps_lng":2}"#, #"{"Latitude":1,"Longitude":2,"LON":1}"#, #"{"a":{"lat":"1°","long":"2°"}}"#,
            #"{"messages":[[{"type":"Longitude","measurementValue":2},{"type":"Latitude","measurementValue":1}]]}"#,
        ])
    func found(decoded: String) throws { #expect(try fixes(decoded).map(\.position?.text) == ["1,2"]) }

    @Test(
        "A failed fix, a blank frame and a list of undated places give no position",
        arguments: [
            #"{"lat":1,"lon":2,"fixFailed":true}"#, #"{"lat":1,"lon":2,"sats":0}"#, #"{"lat":-90,"lon":-180}"#,
            #"{"lat":5e-6,"lon":1e-5}"#, #"{"valid":false,"gps":{"lat":1,"lon":2}}"#,
            #"{"beacons":[{"lat":1,"lon":2},{"lat":3,"lon":4}]}"#,
        ])
    func none(decoded: String) throws { #expect(try fixes(decoded).isEmpty) }

    @Test("Each fix of a buffer has its own time")
    func buffer() throws {
        let found = try fixes(#"{"log":[{"lat":1,"lon":2,"timestamp":1800000060},{"lat":3,"lon":4,"ts":1800000000}]}"#)
        #expect(found.map(\.position?.text) == ["1,2", "3,4"])
        #expect(found.map(\.time?.seconds) == [1_800_000_060, 1_800_000_000])
    }
}
