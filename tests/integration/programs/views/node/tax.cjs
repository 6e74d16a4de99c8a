exports.add = function add(amount, rate) {
  return (amount * 7 + (amount % rate)) | 0; // inlined
};
