"""Every place where statusflow reaches past the public interface of Faust or aiokafka."""
