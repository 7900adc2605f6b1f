package io.weir.wire.history;

import static java.util.stream.Collectors.toMap;

import com.google.gson.FieldNamingPolicy;
import com.google.gson.Gson;
import com.google.gson.GsonBuilder;
import com.google.gson.TypeAdapter;
import com.google.gson.reflect.TypeToken;
import com.google.gson.stream.JsonReader;
import com.google.gson.stream.JsonWriter;
import io.weir.spi.Finding;
import io.weir.spi.ListedTransfer;
import io.weir.spi.Text;
import io.weir.wire.TransferJson;
import java.io.IOException;
import java.io.StringReader;
import java.lang.reflect.RecordComponent;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;

/** An entry as one line of JSON: an object whose only field is named for the entry's type. */
public final class EntryJson {
  private interface Encoder<T> {
    void write(T value, JsonWriter json) throws IOException;
  }

  private interface Decoder<T> {
    T read(JsonReader json) throws IOException;
  }

  private static final Map<String, Class<?>> TYPES =
      Stream.of(Entry.class.getPermittedSubclasses()).collect(toMap(EntryJson::name, it -> it));

  private static final Gson GSON =
      new GsonBuilder()
          .disableHtmlEscaping()
          .setFieldNamingPolicy(FieldNamingPolicy.LOWER_CASE_WITH_UNDERSCORES)
          .registerTypeAdapter(
              Instant.class,
              adapter((Instant time, JsonWriter json) -> json.value(text(time)), EntryJson::time))
          .registerTypeAdapter(
              Finding.Kind.class,
              adapter(
                  (Finding.Kind kind, JsonWriter json) -> json.value(kind.label()),
                  json -> Finding.Kind.valueOf(json.nextString().toUpperCase(Locale.ROOT))))
          .registerTypeAdapter(
              TypeToken.getParameterized(List.class, ListedTransfer.class).getType(),
              EntryJson.<List<ListedTransfer>>adapter(TransferJson::write, TransferJson::read))
          .create();

  private EntryJson() {}

  /** Returns the entry's line, with its end. It is harmless to show on a terminal. */
  public static String line(Entry entry) {
    return Text.printable(GSON.toJson(Map.of(name(entry.getClass()), entry))) + "\n";
  }

  /** Returns the entry on a line, unless that is damaged, or is of a type that is not known. */
  static Optional<Entry> parse(String line) {
    try {
      var json = new JsonReader(new StringReader(line));
      json.beginObject();
      Class<?> type = TYPES.get(json.nextName());
      Entry entry = (Entry) GSON.getAdapter(type).read(json);
      json.endObject();
      for (RecordComponent field : entry.getClass().getRecordComponents()) {
        if (field.getAccessor().invoke(entry) == null) {
          return Optional.empty();
        }
      }
      return Optional.of(entry);
    } catch (IOException | ReflectiveOperationException | RuntimeException e) {
      return Optional.empty();
    }
  }

  static String text(Instant time) {
    return time.truncatedTo(ChronoUnit.MILLIS).toString();
  }

  /** Refuses a time that a snapshot could not hold, so that no sum of times can overflow. */
  private static Instant time(JsonReader json) throws IOException {
    return Instant.EPOCH.plusNanos(
        ChronoUnit.NANOS.between(Instant.EPOCH, Instant.parse(json.nextString())));
  }

  private static String name(Class<?> type) {
    return type.getSimpleName().toLowerCase(Locale.ROOT);
  }

  private static <T> TypeAdapter<T> adapter(Encoder<T> encoder, Decoder<T> decoder) {
    return new TypeAdapter<>() {
      @Override
      public void write(JsonWriter json, T value) throws IOException {
        encoder.write(value, json);
      }

      @Override
      public T read(JsonReader json) throws IOException {
        return decoder.read(json);
      }
    };
  }
}
