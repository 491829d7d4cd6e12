import com.fasterxml.jackson.databind.DeserializationFeature;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.ObjectReader;
import java.io.ByteArrayOutputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.time.Instant;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import java.util.UUID;
import org.apache.kafka.common.serialization.Serde;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.streams.KafkaStreams;
import org.apache.kafka.streams.Topology;
import org.apache.kafka.streams.processor.api.ContextualProcessor;
import org.apache.kafka.streams.processor.api.Record;
import org.apache.kafka.streams.state.KeyValueStore;
import org.apache.kafka.streams.state.Stores;

/**
 * A job of the same shape in Kafka Streams: parse, cut down, repartition by root, keep a row, publish changes.
 *
 * <p>It measures cost and is no port. Its status is a few lines, with no chains of owners, Nodes, Events or timers.
 * Arguments: the brokers, the prefix, the facts topic, and a folder for state.
 */
public class Peer {
  public static void main(String[] arguments) {
    String prefix = arguments[1], facts = arguments[2];
    Serde<byte[]> bytes = Serdes.ByteArray();
    Serde<String> text = Serdes.String();
    var rows = Stores.keyValueStoreBuilder(Stores.inMemoryKeyValueStore("rows"), text, Row.SERDE);
    Topology topology = new Topology()
        .addSource("events", bytes.deserializer(), bytes.deserializer(), prefix + ".events")
        .addProcessor("route", Route::new, "events")
        .addSink("routed", facts, text.serializer(), Fact.SERDE.serializer(), "route")
        .addSource("facts", text.deserializer(), Fact.SERDE.deserializer(), facts)
        .addProcessor("resolve", Resolve::new, "facts")
        .addStateStore(rows.withCachingEnabled(), "resolve")
        .addSink("changes", prefix + ".changes", text.serializer(), bytes.serializer(), "resolve")
        .addSink("current", prefix + ".current", text.serializer(), bytes.serializer(), "resolve");

    Properties settings = new Properties();
    settings.put("bootstrap.servers", arguments[0]);
    settings.put("application.id", prefix);
    settings.put("state.dir", arguments[3]);
    settings.put("commit.interval.ms", 1000);
    settings.put("producer.batch.size", 256 * 1024);
    new KafkaStreams(topology, settings).start();
  }

  static final ObjectMapper JSON = new ObjectMapper().disable(DeserializationFeature.FAIL_ON_UNKNOWN_PROPERTIES);

  // What is read of an event.

  public static class Event {
    public String type, resource;
    public Body object;
  }

  public static class Body {
    public String kind, id, name;
    public long update_version;
    public Metadata metadata;
    public Status status;
  }

  public static class Metadata {
    public String name, namespace, uid, resourceVersion;
    public Map<String, String> labels = Map.of();
    public List<Owner> ownerReferences = List.of();
  }

  public static class Owner {
    public String kind, name;
  }

  public static class Status {
    public String phase = "";
    public List<Condition> conditions = List.of();
    public List<Container> containerStatuses = List.of();

    public Status() {}

    /** That of a Cloudpods row is one word. */
    public Status(String word) {
      phase = word;
    }
  }

  public static class Condition {
    public String type, status;
  }

  public static class Container {
    public State state;
  }

  public static class State {
    public Cause waiting, terminated;
  }

  public static class Cause {
    public String reason = "", message = "";
  }

  // What is stored.

  public record Fact(boolean isRoot, boolean deleted, long version, String uid, String name, String status,
      String reason, String message) {
    static final Serde<Fact> SERDE =
        Serdes.serdeFrom((topic, fact) -> written(fact::write), (topic, stored) -> read(ByteBuffer.wrap(stored)));

    void write(DataOutputStream out) throws IOException {
      out.writeBoolean(isRoot);
      out.writeBoolean(deleted);
      out.writeLong(version);
      writeTexts(out, uid, name, status, reason, message);
    }

    static Fact read(ByteBuffer in) {
      return new Fact(in.get() != 0, in.get() != 0, in.getLong(), text(in), text(in), text(in), text(in), text(in));
    }
  }

  public record Change(String time, String status, String health, String reason) {}

  static class Row {
    static final Serde<Row> SERDE = Serdes.serdeFrom(
        (topic, row) -> written(row::write), (topic, stored) -> stored == null ? null : read(ByteBuffer.wrap(stored)));

    long sequence;
    final Map<String, Fact> objects = new LinkedHashMap<>();
    final List<Change> history = new ArrayList<>();

    void write(DataOutputStream out) throws IOException {
      out.writeLong(sequence);
      out.writeInt(objects.size());
      for (Fact fact : objects.values()) fact.write(out);
      out.writeInt(history.size());
      for (Change change : history) writeTexts(out, change.time, change.status, change.health, change.reason);
    }

    static Row read(ByteBuffer in) {
      Row row = new Row();
      row.sequence = in.getLong();
      for (int left = in.getInt(); left > 0; left--) {
        Fact fact = Fact.read(in);
        row.objects.put(fact.uid, fact);
      }
      for (int left = in.getInt(); left > 0; left--) row.history.add(new Change(text(in), text(in), text(in), text(in)));
      return row;
    }
  }

  // The two stages.

  static class Route extends ContextualProcessor<byte[], byte[], String, Fact> {
    static final ObjectReader EVENTS = JSON.readerFor(Event.class);

    @Override
    public void process(Record<byte[], byte[]> record) {
      Event event = unchecked(() -> EVENTS.readValue(record.value()));
      String cluster = new String(record.headers().lastHeader("cluster").value(), StandardCharsets.UTF_8);
      String key = cluster + "/" + rootOf(event.object);
      context().forward(new Record<>(key, factOf(event), record.timestamp()));
    }

    static String rootOf(Body object) {
      Metadata metadata = object.metadata;
      if (metadata == null) return "LLM//" + object.name;
      String service = metadata.labels.get("serving.kserve.io/inferenceservice");
      if (service != null) return "InferenceService/" + metadata.namespace + "/" + service;
      if (metadata.ownerReferences.isEmpty()) return object.kind + "/" + metadata.namespace + "/" + metadata.name;
      Owner owner = metadata.ownerReferences.get(0);
      if (!owner.kind.equals("ReplicaSet")) return owner.kind + "/" + metadata.namespace + "/" + owner.name;
      return "Deployment/" + metadata.namespace + "/" + owner.name.substring(0, owner.name.lastIndexOf('-'));
    }

    static Fact factOf(Event event) {
      Body object = event.object;
      String status = object.status.phase;
      if (object.metadata == null) {
        String reason = status.startsWith("crash") ? "CrashLoopBackOff" : "";
        return new Fact("llms".equals(event.resource), false, object.update_version, object.id, object.name, status,
            reason, "");
      }
      if (status.isEmpty()) {
        for (Condition one : object.status.conditions) status = one.status.equals("True") ? one.type : "Progressing";
      }
      Cause cause = new Cause();
      for (Container container : object.status.containerStatuses) {
        Cause found = container.state.waiting != null ? container.state.waiting : container.state.terminated;
        if (found != null && !found.reason.equals("ContainerCreating")) cause = found;
      }
      Metadata metadata = object.metadata;
      boolean isRoot =
          metadata.ownerReferences.isEmpty() && !metadata.labels.containsKey("serving.kserve.io/inferenceservice");
      return new Fact(isRoot, event.type.equals("DELETED"), Long.parseLong(metadata.resourceVersion), metadata.uid,
          metadata.name, status, cause.reason, cause.message);
    }
  }

  static class Resolve extends ContextualProcessor<String, Fact, String, byte[]> {
    @Override
    public void process(Record<String, Fact> record) {
      KeyValueStore<String, Row> rows = context().getStateStore("rows");
      Row row = rows.get(record.key());
      if (row == null) row = new Row();
      Fact fact = record.value(), held = row.objects.get(fact.uid);
      if (held != null && held.version >= fact.version) return;
      row.objects.put(fact.uid, fact);
      judge(row, record);
      rows.put(record.key(), row);
    }

    void judge(Row row, Record<String, Fact> record) {
      Fact root = null;
      List<Fact> causes = new ArrayList<>();
      for (Fact fact : row.objects.values()) {
        if (fact.isRoot) root = fact;
        else if (!fact.deleted && !fact.reason.isEmpty()) causes.add(fact);
      }
      if (root == null) return;
      String status = root.deleted ? "Deleted" : root.status, reason = causes.isEmpty() ? "" : causes.get(0).reason;
      boolean isUp = status.equals("Available") || status.equals("Ready");
      String health = !causes.isEmpty() ? "Degraded" : isUp ? "Healthy" : "Progressing";
      Change last = row.history.isEmpty() ? null : row.history.get(row.history.size() - 1);
      if (last != null && last.equals(new Change(last.time, status, health, reason))) return;

      Change change = new Change(Instant.ofEpochMilli(record.timestamp()).toString(), status, health, reason);
      row.history.add(change);
      if (row.history.size() > 10) row.history.remove(0);
      Map<String, Object> data = new LinkedHashMap<>();
      data.putAll(Map.of("resource", root, "state", change, "causes", causes, "sequence", ++row.sequence));
      data.put("previous", last);
      String id = UUID.nameUUIDFromBytes((root.uid + row.sequence).getBytes(StandardCharsets.UTF_8)).toString();
      send(record, "changes", Map.of("specversion", "1.0", "id", id, "subject", record.key(), "data", data));
      data.put("history", row.history);
      send(record, "current", data);
    }

    void send(Record<String, Fact> record, String sink, Object message) {
      context().forward(record.withValue(unchecked(() -> JSON.writeValueAsBytes(message))), sink);
    }
  }

  // Bytes.

  interface Writing {
    void to(DataOutputStream out) throws IOException;
  }

  interface Failing<T> {
    T get() throws IOException;
  }

  static <T> T unchecked(Failing<T> work) {
    try {
      return work.get();
    } catch (IOException error) {
      throw new UncheckedIOException(error);
    }
  }

  static byte[] written(Writing writing) {
    return unchecked(() -> {
      ByteArrayOutputStream out = new ByteArrayOutputStream(512);
      writing.to(new DataOutputStream(out));
      return out.toByteArray();
    });
  }

  static void writeTexts(DataOutputStream out, String... texts) throws IOException {
    for (String text : texts) {
      byte[] encoded = text.getBytes(StandardCharsets.UTF_8);
      out.writeShort(encoded.length);
      out.write(encoded);
    }
  }

  static String text(ByteBuffer in) {
    byte[] encoded = new byte[in.getShort()];
    in.get(encoded);
    return new String(encoded, StandardCharsets.UTF_8);
  }
}
