package io.weir.jna;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.sun.jna.Native;
import com.sun.jna.Pointer;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Native memory that lives until {@link #free}, with each distinct string or array encoded once.
 * JNA's own {@code Memory} would leave that moment to the garbage collector. Not thread-safe.
 */
final class Arena {
  private final List<Pointer> blocks = new ArrayList<>();
  private final Map<String, Pointer> strings = new HashMap<>();
  private final Map<List<String>, Pointer> arrays = new HashMap<>();

  /** Returns a {@code const char*} of NUL-terminated UTF-8, whatever the locale. */
  Pointer string(String text) {
    return strings.computeIfAbsent(text, this::encode);
  }

  /** Returns a {@code const char**}, which is NULL for no strings. */
  @Nullable Pointer array(List<String> texts) {
    return texts.isEmpty() ? null : arrays.computeIfAbsent(texts, this::encode);
  }

  Pointer allocate(long bytes) {
    long address = Native.malloc(bytes);
    if (address == 0) {
      throw new OutOfMemoryError("Cannot allocate " + bytes + " bytes of native memory");
    }
    var block = new Pointer(address);
    blocks.add(block);
    return block;
  }

  void free() {
    blocks.forEach(block -> Native.free(Pointer.nativeValue(block)));
    blocks.clear();
    strings.clear();
    arrays.clear();
  }

  private Pointer encode(String text) {
    Pointer string = allocate(text.getBytes(UTF_8).length + 1L);
    string.setString(0, text, UTF_8.name());
    return string;
  }

  private Pointer encode(List<String> texts) {
    Pointer array = allocate((long) texts.size() * Native.POINTER_SIZE);
    for (int i = 0; i < texts.size(); i++) {
      array.setPointer((long) i * Native.POINTER_SIZE, string(texts.get(i)));
    }
    return array;
  }
}
