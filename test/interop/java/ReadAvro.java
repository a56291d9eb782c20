import java.math.BigDecimal;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.*;
import java.time.format.DateTimeFormatter;
import java.util.HexFormat;
import org.apache.avro.*;
import org.apache.avro.data.TimeConversions;
import org.apache.avro.generic.*;
import org.apache.avro.io.*;

/** Takes pairs of files, a schema and a datum, and reports each field as MySQL would spell it. */
public class ReadAvro {
    public static void main(String[] args) throws Exception {
        GenericData data = new GenericData();
        data.addLogicalTypeConversion(new Conversions.DecimalConversion());
        data.addLogicalTypeConversion(new TimeConversions.DateConversion());
        data.addLogicalTypeConversion(new TimeConversions.TimeMillisConversion());
        data.addLogicalTypeConversion(new TimeConversions.TimeMicrosConversion());
        data.addLogicalTypeConversion(new TimeConversions.TimestampMillisConversion());
        data.addLogicalTypeConversion(new TimeConversions.TimestampMicrosConversion());
        for (int i = 0; i < args.length; i += 2) {
            Schema schema = new Schema.Parser().parse(Files.readString(Path.of(args[i])));
            BinaryDecoder decoder = DecoderFactory.get().binaryDecoder(Files.readAllBytes(Path.of(args[i + 1])), null);
            GenericRecord record = new GenericDatumReader<GenericRecord>(schema, schema, data).read(null, decoder);
            for (Schema.Field field : schema.getFields()) {
                System.out.println("> " + field.name() + "=" + spell(record.get(field.pos())));
            }
            if (!decoder.isEnd()) System.out.println("> bytes are left over");
        }
    }

    static String spell(Object value) {
        if (value == null) return "NULL";
        if (value instanceof BigDecimal n) return n.toPlainString();
        if (value instanceof ByteBuffer b) return HexFormat.of().withUpperCase().formatHex(b.array(), b.position(), b.limit());
        if (value instanceof LocalTime t) return t.format(DateTimeFormatter.ofPattern("HH:mm:ss.SSSSSS"));
        if (value instanceof Instant t) return t.atOffset(ZoneOffset.UTC).format(DateTimeFormatter.ofPattern("uuuu-MM-dd HH:mm:ss.SSSSSS"));
        if (value instanceof Float || value instanceof Double) return value.toString().replace('E', 'e').replace(".0e", "e");
        return value.toString();
    }
}
